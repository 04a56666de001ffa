/*
 * array_form.h
 *	  The stored form of an array of a native type.
 */
#ifndef ZONED_ARRAY_FORM_H
#define ZONED_ARRAY_FORM_H

#include "types/value.h"

/*
 * How the elements are stored.  An integer or a float goes by the first two, and all else by the
 * rest.
 */
typedef struct ElementForm
{
	int64 (*to_int)(Oid type, Datum value);
	Datum (*from_int)(Oid type, int64 value);
	Bytes (*to_bytes)(const ValueType *type, Datum value);
	Datum (*from_bytes)(const ValueType *type, Bytes bytes);
	bool (*is_valid)(const ValueType *type, Bytes bytes);
} ElementForm;

extern bool array_is_valid(const ElementForm *form, const ValueType *element, Bytes array);

/* These allocate in the current context. */
extern Bytes array_to_bytes(const ElementForm *form, const ValueType *element, Datum value);
extern Datum array_to_datum(const ElementForm *form, const ValueType *element, Bytes array);

#endif
