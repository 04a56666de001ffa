/*
 * array_form.h
 *	  The stored form of an array of a native type.
 */
#ifndef ZONED_ARRAY_FORM_H
#define ZONED_ARRAY_FORM_H

#include "types/value.h"

extern bool array_is_valid(const ValueType *element, Bytes array);

/* These allocate in the current context. */
extern Bytes array_to_bytes(const ValueType *element, Datum value);
extern Datum array_to_datum(const ValueType *element, Bytes array);

#endif
