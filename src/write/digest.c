/*
 * digest.c
 *	  A hash of many rows, by which we tell that a copy has the same ones.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/fmgrprotos.h"

#include "format/segment.h"
#include "write/digest.h"

static uint64
hash_value(const ValueType *type, Datum value, uint64 seed)
{
	int64 number;
	Bytes bytes;

	if (type->form == FORM_INT || type->form == FORM_FLOAT)
	{
		number = datum_to_int(type->oid, value);
		bytes = (Bytes){(char *) &number, sizeof(number)};
	}
	else if (type->form == FORM_NUMERIC)
	{
		/* One number has several binary forms. */
		bytes.data = DatumGetCString(DirectFunctionCall1(numeric_out, value));
		bytes.len = strlen(bytes.data);
	}
	else
		bytes = datum_to_bytes(type, value);
	return checksum(bytes.data, bytes.len, seed);
}

void
digest_row(Digest *digest, const Schema *schema, const TupleTableSlot *slot)
{
	uint64 hash = 0;

	for (int i = 0; i < schema->count; i++)
		if (schema->columns[i].name != NULL && !slot->tts_isnull[i])
			hash = hash_value(schema->columns[i].type, slot->tts_values[i], hash + i);
	digest->rows++;
	digest->sum += hash;
}
