/*
 * text_form.h
 *	  A type's input and output, under settings that are the same everywhere.
 */
#ifndef ZONED_TEXT_FORM_H
#define ZONED_TEXT_FORM_H

#include "types/type_io.h"
#include "types/value.h"

extern TextForm *text_form_create(Oid type, int32 typmod);

/* One for reading only, which takes the text that was written before the changes. */
extern TextForm *text_form_before(Oid type, int32 typmod, const TypeChanges *changes);

extern Bytes text_form_write(TextForm *form, Datum value);
extern Datum text_form_read(TextForm *form, Bytes text);

#endif
