/*
 * fuzz_values.c
 *	  The checks of stored values stay within their input, and so can whoever trusts them.
 *
 * Their files need the server's headers, but only the few functions below.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/jsonb.h"

#include "document/splice.h"
#include "host.h"
#include "types/address.h"
#include "types/array_form.h"
#include "types/decimal.h"
#include "types/jsonb_check.h"

extern int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static volatile char sink;
static Arena *memory; /* of one input */

void *
palloc(Size size)
{
	return host_alloc(memory, size);
}

void *
palloc_extended(Size size, int flags)
{
	return host_alloc(memory, size);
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

static bool
element_is_valid(const ValueType *type, Bytes bytes)
{
	return address_is_valid(bytes, false);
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
}

static void
keep_value(void *arg, int field, JsonValue *value)
{
	sink = (char) (json_has_key(*value, (Bytes){"a", 1}) + *json_type_name(*value));
}

/* A document must still be valid when its objects have been laid out again, at any depth. */
static void
splice_again(Bytes document)
{
	ByteBuffer out = BUFFER_IN(memory);
	PathTree tree = {{"a", 1}, .field = 0};
	ListCell cell = {&tree};

	tree.children = &(List){T_List, 1, 1, &cell};
	splice_document(&out, shape_of(json_root(document), &tree), keep_value, NULL);
	if (!jsonb_is_valid((Bytes){out.data, out.len}))
		abort();
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Bytes input = {(const char *) data, size};

	memory = arena_create();
	if (jsonb_is_valid(input))
	{
		walk(input.data);
		splice_again(input);
	}
	sink = (char) (address_is_valid(input, true) +
				   array_is_valid(&(ElementForm){.is_valid = element_is_valid}, &(ValueType){0},
								  input) +
				   array_is_valid(NULL, &(ValueType){.byval = true}, input));
	if (numeric_is_valid(input))
		round_trip(input);
	arena_destroy(memory);
	return 0;
}
