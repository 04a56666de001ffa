/*
 * networks.c
 *	  The kernel that tests whether one network lies within another.
 */
#include "postgres.h"

#include "compat.h"

#include "expr/kernel.h"
#include "types/address.h"

static bool
share_first_bits(const Network *a, const Network *b, int bits)
{
	int whole = bits / BITS_PER_BYTE;
	int rest = bits % BITS_PER_BYTE;

	return a->size == b->size && memcmp(a->prefix, b->prefix, whole) == 0 &&
		   (rest == 0 || (a->prefix[whole] ^ b->prefix[whole]) >> (BITS_PER_BYTE - rest) == 0);
}

static const Vector *
apply_containment(KernelCall *call, const Vector *const *inputs, const uint64 *skip)
{
	int64 *results = owned_start(&call->result, call->memory, LANE_INT, inputs[0]->count);

	call->result.vector.nulls = skip;
	for (uint32 i = 0; i < inputs[0]->count; i++)
	{
		Network a;
		Network b;

		results[i] = false;
		if (skip != NULL && bit_test(skip, i))
			continue;
		if (!network_of(inputs[0]->bytes[i], &a) || !network_of(inputs[1]->bytes[i], &b))
			return NULL;
		results[i] = (call->variant & (a.bits > b.bits	 ? NETWORK_WITHIN
									   : a.bits < b.bits ? NETWORK_AROUND
														 : NETWORK_SAME)) != 0 &&
					 share_first_bits(&a, &b, Min(a.bits, b.bits));
	}
	return &call->result.vector;
}

const Kernel network_kernel = {.varying_argument = EVERY_ARGUMENT, .apply = apply_containment};
