/*
 * array_form.c
 *	  The stored form of an array of a native type.
 *
 * PostgreSQL's own form has a header of twenty bytes or more, and pads its elements.  Its text is
 * slow to read.  Ours is a series of varints, with each element in the form that a column of its
 * type has:
 *
 *	the dimensions | the length and the lower bound of each | for each element: its bytes + 1, or
 *	zero for a null, and then those bytes
 *
 * An integer or a float has as few of its eight bytes as give it back, with the sign extended.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "types/array_form.h"

/* Where we have got to in a stored array. */
typedef struct ArrayCursor
{
	const uint8 *next;
	const uint8 *end;
	int ndims;
	int lengths[MAXDIM];
	int lower_bounds[MAXDIM];
	size_t count;
} ArrayCursor;

/* Unlike cursor_varint(), it reports no error, since there may be no file to blame. */
static inline bool
take_varint(ArrayCursor *cursor, uint32 *value)
{
	*value = 0;
	for (int shift = 0; shift < 32 && cursor->next < cursor->end; shift += 7)
	{
		*value |= (uint32) (*cursor->next & 0x7f) << shift;
		if (*cursor->next++ < 0x80)
			return true;
	}
	return false;
}

static bool
take_header(ArrayCursor *cursor, Bytes array)
{
	uint32 ndims;

	*cursor = (ArrayCursor){(const uint8 *) array.data, (const uint8 *) array.data + array.len};
	if (!take_varint(cursor, &ndims) || ndims > MAXDIM)
		return false;
	cursor->ndims = (int) ndims;
	cursor->count = ndims > 0;
	for (int i = 0; i < cursor->ndims; i++)
	{
		uint32 length;
		uint32 lower_bound;

		/* Each element takes a byte at least. */
		if (!take_varint(cursor, &length) || !take_varint(cursor, &lower_bound) || length == 0 ||
			(cursor->count *= length) > array.len)
			return false;
		cursor->lengths[i] = (int) length;
		cursor->lower_bounds[i] = (int32) lower_bound;
	}
	return true;
}

/* The bytes of a null have no data. */
static inline bool
take_element(ArrayCursor *cursor, Bytes *element)
{
	uint32 size;

	if (!take_varint(cursor, &size) || size > (size_t) (cursor->end - cursor->next) + 1)
		return false;
	*element = size > 0 ? (Bytes){(const char *) cursor->next, size - 1} : (Bytes){0};
	cursor->next += element->len;
	return true;
}

bool
array_is_valid(const ElementForm *form, const ValueType *element, Bytes array)
{
	ArrayCursor cursor;
	Bytes bytes;

	if (!take_header(&cursor, array))
		return false;
	for (size_t i = 0; i < cursor.count; i++)
		if (!take_element(&cursor, &bytes) ||
			(bytes.data != NULL &&
			 !(element->byval ? bytes.len <= sizeof(int64) : form->is_valid(element, bytes))))
			return false;
	return cursor.next == cursor.end;
}

static inline int64
int_from(Bytes bytes)
{
	uint64 word = bytes.len > 0 && (int8) bytes.data[bytes.len - 1] < 0 ? PG_UINT64_MAX : 0;

	memcpy(&word, bytes.data, bytes.len);
	return (int64) word;
}

Bytes
array_to_bytes(const ElementForm *form, const ValueType *element, Datum value)
{
	ArrayType *array = DatumGetArrayTypeP(value);
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	ByteBuffer out = BUFFER_IN(CurrentMemoryContext);
	int ndims = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) > 0 ? ARR_NDIM(array) : 0;
	bool isnull;

	buffer_put_varint(&out, ndims);
	for (int i = 0; i < ndims; i++)
	{
		buffer_put_varint(&out, ARR_DIMS(array)[i]);
		buffer_put_varint(&out, (uint32) ARR_LBOUND(array)[i]);
	}
	while (array_iterate(iterator, &value, &isnull))
	{
		int64 number = !isnull && element->byval ? form->to_int(element->oid, value) : 0;
		Bytes bytes = isnull || element->byval ? (Bytes){(char *) &number, 0}
											   : form->to_bytes(element, value);

		CHECK_FOR_INTERRUPTS();
		while (element->byval && int_from(bytes) != number)
			bytes.len++;
		buffer_put_varint(&out, isnull ? 0 : bytes.len + 1);
		buffer_append(&out, bytes.data, bytes.len);
	}
	return (Bytes){out.data, out.len};
}

Datum
array_to_datum(const ElementForm *form, const ValueType *element, Bytes array)
{
	ArrayCursor cursor;
	Datum *values;
	bool *nulls;
	Bytes bytes = {0};

	(void) take_header(&cursor, array);
	values = palloc_extended(cursor.count * (sizeof(Datum) + sizeof(bool)), MCXT_ALLOC_HUGE);
	nulls = (bool *) (values + cursor.count);
	for (size_t i = 0; i < cursor.count; i++)
	{
		(void) take_element(&cursor, &bytes);
		nulls[i] = bytes.data == NULL;
		values[i] = nulls[i]		 ? 0
					: element->byval ? form->from_int(element->oid, int_from(bytes))
									 : form->from_bytes(element, bytes);
	}
	return PointerGetDatum(construct_md_array(values, nulls, cursor.ndims, cursor.lengths,
											  cursor.lower_bounds, element->oid, element->len,
											  element->byval, element->align));
}
