/*
 * like.c
 *	  LIKE patterns and prefixes, matched against vectors.
 *
 * Most patterns are a few literals with percent signs between.  For those, one
 * search runs over all of a vector's strings at once, and stops only at hits.
 */
#include "postgres.h"

#include "compat.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "codec/kernels.h"
#include "expr/like.h"

static Bytes
text_bytes(Datum text)
{
	struct varlena *plain = PG_DETOAST_DATUM_PACKED(text);

	return (Bytes){VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain)};
}

Pattern *
pattern_from_like(Datum text, Oid collation)
{
	Bytes source = text_bytes(text);
	Pattern *pattern = palloc0(sizeof(Pattern));
	char *literal = palloc(source.len + BUFFER_SLACK);
	ByteBuffer parts = BUFFER_IN(CurrentMemoryContext);
	Bytes part = {literal, 0};
	bool has_underscore = false;

	for (size_t i = 0; i < source.len; i++)
	{
		if (source.data[i] == '%' || source.data[i] == '_')
		{
			has_underscore |= source.data[i] == '_';
			if (part.len > 0 || parts.len == 0)
				buffer_push(&parts, Bytes, part);
			part = (Bytes){literal, 0};
			continue;
		}
		if (source.data[i] == '\\' && ++i == source.len)
			return NULL;
		*literal++ = source.data[i];
		part.len++;
	}
	buffer_push(&parts, Bytes, part);

	pattern->parts = (Bytes *) parts.data;
	pattern->count = (int) buffer_count(&parts, Bytes);
	pattern->prefix = pattern->parts[0];
	pattern->only_prefix = !has_underscore && pattern->count == 2 && part.len == 0;
	pattern->text = text;
	pattern->collation = collation;

	/* In the other multibyte encodings, equal bytes may straddle two characters. */
	if (has_underscore || (!pattern->only_prefix && GetDatabaseEncoding() != PG_UTF8 &&
						   pg_database_encoding_max_length() > 1))
		pattern->parts = NULL;
	return pattern;
}

Pattern *
pattern_from_prefix(Datum text)
{
	Pattern *pattern = palloc0(sizeof(Pattern));

	pattern->prefix = text_bytes(text);
	pattern->only_prefix = true;
	pattern->count = 2;
	pattern->parts = palloc(2 * sizeof(Bytes));
	pattern->parts[0] = pattern->prefix;
	pattern->parts[1] = (Bytes){"", 0};
	return pattern;
}

/* The first part is anchored at the start and the last at the end; either may be empty. */
static bool
parts_match(const Pattern *pattern, Bytes value)
{
	Bytes first = pattern->parts[0];
	Bytes last = pattern->parts[pattern->count - 1];
	const char *next = value.data + first.len;
	const char *end;

	if (pattern->count == 1)
		return bytes_equal(value, first);
	if (value.len < first.len + last.len || !bytes_start_with(value, first))
		return false;
	end = value.data + value.len - last.len;
	if (memcmp(end, last.data, last.len) != 0)
		return false;

	for (int i = 1; i < pattern->count - 1; i++)
	{
		next = memmem(next, end - next, pattern->parts[i].data, pattern->parts[i].len);
		if (next == NULL)
			return false;
		next += pattern->parts[i].len;
	}
	return true;
}

static void
search_adjoining(const Pattern *pattern, const Vector *values, uint64 *bits)
{
	const Bytes *rows = values->bytes;
	const char *end = rows[values->count - 1].data + rows[values->count - 1].len;
	bool contains = pattern->count == 3 && pattern->parts[0].len == 0 && pattern->parts[2].len == 0;
	Bytes needle = pattern->parts[1];

	for (int i = 2; i < pattern->count - 1; i++)
		if (pattern->parts[i].len > needle.len)
			needle = pattern->parts[i];

	for (uint32 row = 0; row < values->count; row++)
	{
		const char *hit =
			kernels->find(rows[row].data, end - rows[row].data, needle.data, needle.len);

		if (hit == NULL)
			break;
		while (rows[row].data + rows[row].len <= hit)
			row++;
		if (hit + needle.len <= rows[row].data + rows[row].len &&
			(contains || parts_match(pattern, rows[row])))
			bit_set(bits, row);
	}
}

static bool
ask_postgres(const Pattern *pattern, const ValueType *type, const Vector *values, uint32 row)
{
	Datum value = vector_datum(type, values, row);
	bool matches =
		DatumGetBool(DirectFunctionCall2Coll(textlike, pattern->collation, value, pattern->text));

	pfree(DatumGetPointer(value));
	return matches;
}

void
pattern_match(const Pattern *pattern, const ValueType *type, const Vector *values, uint64 *bits)
{
	memset(bits, 0, BITMAP_WORDS(values->count) * sizeof(uint64));

	if (pattern->parts != NULL && pattern->count > 2 && values->contiguous)
	{
		search_adjoining(pattern, values, bits);
		return;
	}
	for (uint32 row = 0; row < values->count; row++)
	{
		CHECK_FOR_INTERRUPTS();
		if (pattern->parts != NULL ? parts_match(pattern, values->bytes[row])
								   : ask_postgres(pattern, type, values, row))
			bit_set(bits, row);
	}
}
