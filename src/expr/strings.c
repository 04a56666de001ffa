/*
 * strings.c
 *	  The kernel for lengths and parts of strings.
 *
 * A part of a string is not copied: its result points into the argument.  The kernel serves UTF-8
 * and the single-byte encodings, in which equal bytes cannot straddle two characters.
 */
#include "postgres.h"

#include "compat.h"

#include "mb/pg_wchar.h"
#include "utils/lsyscache.h"

#include "expr/kernel.h"
#include "types/value.h"

/* The arguments after the string. */
typedef struct Cut
{
	bool is_utf8;
	Bytes needle;
	int64 first;
	int64 count;
} Cut;

static const Bytes empty = {"", 0};

static bool
prepare_cut(KernelCall *call, const Datum *arguments)
{
	Cut *cut = call->state = palloc0(sizeof(Cut));
	bool searches = call->variant == STRING_POSITION || call->variant == STRING_SPLIT_PART;

	cut->is_utf8 = GetDatabaseEncoding() == PG_UTF8;
	if (!cut->is_utf8 && pg_database_encoding_max_length() > 1)
		return false;
	if (searches)
	{
		text *needle = DatumGetTextPP(arguments[1]);

		cut->needle = (Bytes){VARDATA_ANY(needle), VARSIZE_ANY_EXHDR(needle)};
		cut->count = call->nargs > 2 ? DatumGetInt32(arguments[2]) : 1;
		return cut->needle.len > 0 && cut->count != 0 && OidIsValid(call->collation) &&
			   get_collation_isdeterministic(call->collation);
	}
	cut->first = call->nargs > 1 ? DatumGetInt32(arguments[1]) : 0;
	cut->count = call->nargs > 2 ? DatumGetInt32(arguments[2]) : (int64) PG_UINT32_MAX;

	/* right() negates its argument in 32 bits. */
	return cut->count >= 0 && cut->first > PG_INT32_MIN;
}

static inline bool
starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

static inline int64
count_characters(const Cut *cut, Bytes value)
{
	int64 count = 0;

	if (!cut->is_utf8 || bytes_are_ascii(value))
		return (int64) value.len;
	for (size_t i = 0; i < value.len; i++)
		count += starts_character(value.data[i]);
	return count;
}

/* The bytes in so many characters, or in all if there are fewer. */
static inline size_t
span_of(const Cut *cut, Bytes value, int64 characters)
{
	size_t len = 0;

	if (!cut->is_utf8)
		return Min((size_t) Max(characters, 0), value.len);
	for (; characters > 0 && len < value.len; characters--)
		for (len++; len < value.len && !starts_character(value.data[len]);)
			len++;
	return len;
}

static inline Bytes
without_first(Bytes value, size_t len)
{
	return (Bytes){value.data + len, value.len - len};
}

/* The offset of the needle, or the value's length if it has none. */
static inline size_t
find_needle(const Cut *cut, Bytes value)
{
	const char *found;
	size_t at = 0;

	/* Fields are short, so a call would cost more than the search. */
	if (cut->needle.len == 1)
	{
		while (at < value.len && value.data[at] != cut->needle.data[0])
			at++;
		return at;
	}
	found = memmem(value.data, value.len, cut->needle.data, cut->needle.len);
	return found != NULL ? (size_t) (found - value.data) : value.len;
}

static int64
count_fields(const Cut *cut, Bytes value)
{
	int64 fields = 1;

	for (size_t at; (at = find_needle(cut, value)) < value.len; fields++)
		value = without_first(value, at + cut->needle.len);
	return fields;
}

static inline Bytes
split_value(const Cut *cut, Bytes value)
{
	int64 field = cut->count > 0 ? cut->count : count_fields(cut, value) + cut->count + 1;

	for (; field > 1; field--)
	{
		size_t at = find_needle(cut, value);

		if (at == value.len)
			return empty;
		value = without_first(value, at + cut->needle.len);
	}
	return field == 1 ? (Bytes){value.data, find_needle(cut, value)} : empty;
}

static inline Bytes
cut_value(const Cut *cut, StringOperation operation, Bytes value)
{
	int64 n = cut->first;

	switch (operation)
	{
		case STRING_LEFT:
			return (Bytes){value.data,
						   span_of(cut, value, n < 0 ? count_characters(cut, value) + n : n)};
		case STRING_RIGHT:
			return without_first(
				value, span_of(cut, value, n < 0 ? -n : count_characters(cut, value) - n));
		case STRING_SUBSTRING:
			value = without_first(value, span_of(cut, value, n - 1));
			return (Bytes){value.data, span_of(cut, value, cut->count + Min(n - 1, 0))};
		default:
			return split_value(cut, value);
	}
}

static inline int64
measure_value(const Cut *cut, StringOperation operation, Bytes value)
{
	size_t at;

	if (operation != STRING_POSITION)
		return operation == STRING_OCTETS ? (int64) value.len : count_characters(cut, value);
	at = find_needle(cut, value);
	return at < value.len ? count_characters(cut, (Bytes){value.data, at}) + 1 : 0;
}

static const Vector *
apply_cut(KernelCall *call, const Vector *const *inputs, const uint64 *skip)
{
	const Vector *input = inputs[0];
	Cut cut = *(Cut *) call->state;
	bool is_text = call->result_type == TEXTOID;
	void *values =
		owned_start(&call->result, call->memory, is_text ? LANE_BYTES : LANE_INT, input->count);

	/* One test of all the text spares one for each row. */
	if (cut.is_utf8 && input->contiguous && call->variant != STRING_SPLIT_PART)
		cut.is_utf8 = !bytes_are_ascii(contiguous_text(input));

	for (uint32 i = 0; is_text && i < input->count; i++)
		((Bytes *) values)[i] = cut_value(&cut, call->variant, input->bytes[i]);
	for (uint32 i = 0; !is_text && i < input->count; i++)
		((int64 *) values)[i] = measure_value(&cut, call->variant, input->bytes[i]);
	call->result.vector.nulls = skip;
	call->result.vector.source = input->source;
	return &call->result.vector;
}

const Kernel string_kernel = {.varying_argument = 0, .prepare = prepare_cut, .apply = apply_cut};
