/*
 * fuzz_values.c
 *	  The checks of jsonb and numeric stay within their input, and so can whoever trusts them.
 *
 * These two files need the server's headers, but only the few functions below.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/jsonb.h"

#include "types/decimal.h"
#include "types/jsonb_check.h"

extern int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static volatile char sink;

void *
palloc(Size size)
{
	return malloc(size);
}

void
check_stack_depth(void)
{
	/* Inputs are too short to nest far. */
}

bool
pg_verifymbstr(const char *mbstr, int len, bool noError)
{
	return memchr(mbstr, '\0', len) == NULL;
}

/* Finds each child as PostgreSQL does, and touches both of its ends. */
static void
walk(const char *container)
{
	uint32 header = load_u32(container);
	size_t children = (size_t) (header & JB_CMASK) * (header & JB_FOBJECT ? 2 : 1);
	const char *data = container + sizeof(header) + children * sizeof(JEntry);

	for (uint32 i = 0, start = 0, end = 0; i < children; i++, start = end)
	{
		JEntry entry = load_u32(container + sizeof(header) + i * sizeof(JEntry));

		JBE_ADVANCE_OFFSET(end, entry);
		if (end > start)
			sink = (char) (data[start] ^ data[end - 1]);
		if (JBE_ISCONTAINER(entry))
			walk(data + INTALIGN(start));
	}
}

static void
round_trip(Bytes numeric)
{
	uint32 digits;
	uint32 scale;
	int64 first;
	int64 second;
	char *made;

	numeric_shape(numeric, &digits, &scale);
	if (scale > MAX_DECIMAL_SCALE || !numeric_to_decimal(numeric, (int) scale, &first))
		return;
	made = DatumGetPointer(decimal_to_numeric(first, (int) scale));
	numeric = (Bytes){made + sizeof(uint32), load_u32(made) / 4 - sizeof(uint32)};
	if (!numeric_is_valid(numeric) || !numeric_to_decimal(numeric, (int) scale, &second) ||
		first != second)
		abort();
	free(made);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Bytes input = {(const char *) data, size};

	if (jsonb_is_valid(input))
		walk(input.data);
	if (numeric_is_valid(input))
		round_trip(input);
	return 0;
}
