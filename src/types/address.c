/*
 * address.c
 *	  The stored form of inet and cidr.
 *
 * PostgreSQL sorts addresses by family, then by network, then by the length of the netmask, and
 * last by the whole address.  We store just those parts in that order, so that the bytes sort as
 * the values do and the kernels for strings serve for addresses too:
 *
 *	4 or 6 | the network | the bits of the netmask | the address, unless it is the network itself
 *
 * So the address of one IPv4 host takes six bytes.
 */
#include "postgres.h"

#include "compat.h"

#include <sys/socket.h>

#include "utils/inet.h"

#include "types/address.h"

#define IPV4_BYTES 4
#define IPV6_BYTES 16

static void
apply_netmask(uint8 *network, const uint8 *address, size_t size, int bits)
{
	for (size_t i = 0; i < size; i++, bits -= BITS_PER_BYTE)
		network[i] = address[i] & (0xff00 >> Min(Max(bits, 0), BITS_PER_BYTE));
}

bool
network_of(Bytes address, Network *network)
{
	const uint8 *bytes = (const uint8 *) address.data;
	size_t size = address.len > 0 && bytes[0] == 4 ? IPV4_BYTES : IPV6_BYTES;

	if ((address.len != 2 + size && address.len != 2 + 2 * size) ||
		(bytes[0] != 4 && bytes[0] != 6))
		return false;
	*network = (Network){bytes + 1, size, bytes[1 + size]};
	return (size_t) network->bits <= size * BITS_PER_BYTE;
}

static const uint8 *
whole_address(Bytes address, const Network *network)
{
	return address.len > 2 + network->size ? network->prefix + network->size + 1 : network->prefix;
}

/* A value must have only one form, or equal ones would compare as different. */
bool
address_is_valid(Bytes address, bool is_cidr)
{
	uint8 masked[IPV6_BYTES];
	Network network;
	const uint8 *whole;

	if (!network_of(address, &network))
		return false;
	whole = whole_address(address, &network);
	apply_netmask(masked, whole, network.size, network.bits);
	return memcmp(masked, network.prefix, network.size) == 0 &&
		   (whole == network.prefix || (!is_cidr && memcmp(whole, masked, network.size) != 0));
}

Bytes
address_to_bytes(Datum value)
{
	const inet *address = DatumGetInetPP(value);
	size_t size = ip_addrsize(address);
	uint8 *bytes = palloc(2 + 2 * size);

	bytes[0] = size == IPV4_BYTES ? 4 : 6;
	apply_netmask(bytes + 1, ip_addr(address), size, ip_bits(address));
	bytes[1 + size] = ip_bits(address);
	memcpy(bytes + 2 + size, ip_addr(address), size);
	return (Bytes){(char *) bytes,
				   2 + size + (memcmp(bytes + 1, ip_addr(address), size) != 0 ? size : 0)};
}

Datum
address_to_datum(Bytes address)
{
	inet *result = palloc0(sizeof(inet));
	Network network;

	if (!network_of(address, &network))
		elog(ERROR, "invalid stored address");
	ip_family(result) = network.size == IPV4_BYTES ? PGSQL_AF_INET : PGSQL_AF_INET6;
	ip_bits(result) = network.bits;
	memcpy(ip_addr(result), whole_address(address, &network), network.size);
	SET_INET_VARSIZE(result);
	return InetPGetDatum(result);
}
