/*
 * address.h
 *	  The stored form of inet and cidr.
 */
#ifndef ZONED_ADDRESS_H
#define ZONED_ADDRESS_H

#include "codec/vector.h"

/* What containment depends on. */
typedef struct Network
{
	const uint8 *prefix; /* the address, with zeros after its first "bits" */
	size_t size;		 /* of an address of its family */
	int bits;
} Network;

/* Returns false unless the bytes have the length and the marks of an address. */
extern bool network_of(Bytes address, Network *network);

extern bool address_is_valid(Bytes address, bool is_cidr);

/* These allocate in the current context. */
extern Bytes address_to_bytes(Datum value);
extern Datum address_to_datum(Bytes address);

#endif
