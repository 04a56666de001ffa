/*
 * value.h
 *	  PostgreSQL values to and from vectors.
 */
#ifndef ZONED_VALUE_H
#define ZONED_VALUE_H

#include "fmgr.h"

#include "codec/vector.h"

/* How a type's values are stored in a file.  All forms but FORM_TEXT are "native". */
typedef enum Form
{
	FORM_INT, /* booleans, integers, dates and times */
	FORM_FLOAT,
	FORM_NUMERIC, /* scaled integers where a chunk allows it, else PostgreSQL's digits */
	FORM_FIXED,	  /* uuid, interval, timetz */
	FORM_STRING,
	FORM_BYTEA,
	FORM_ADDRESS, /* inet and cidr */
	FORM_JSONB,
	FORM_ARRAY, /* of a type that has one of the forms above */
	FORM_TEXT	/* any other type, through its text form */
} Form;

typedef struct TextForm TextForm;

/* What we need to know to store a type.  For a domain, it describes the base type. */
typedef struct ValueType
{
	Oid oid;
	int32 typmod;
	Oid collation;
	const char *name; /* as a file records it */
	Form form;
	int16 len;
	bool byval;
	char align;	  /* set only in an array's element */
	bool is_enum; /* its text is its label, which is as good as a native form */
	TextForm *text_form;
	const struct ValueType *element; /* of FORM_ARRAY */
} ValueType;

extern ValueType *value_type_create(Oid type, int32 typmod, Oid collation);

/* Can values be computed and told apart in their stored form, at little cost? */
static inline bool
is_native(const ValueType *type)
{
	return type->form != FORM_TEXT || type->is_enum;
}

/* Files of version 1 have these forms as text. */
static inline bool
was_stored_as_text(const ValueType *type)
{
	return type->form == FORM_ADDRESS || type->form == FORM_ARRAY;
}

/* The same type, but with FORM_TEXT. */
extern ValueType *value_type_as_text(const ValueType *type);

/* The type of that name that has had a native form since version 1, or InvalidOid. */
extern Oid native_type_named(const char *name);

/* Can a vector in this lane hold values of the type? */
extern bool value_type_has_lane(const ValueType *type, Lane lane);

/* Between a datum of FORM_INT or FORM_FLOAT and the int64 that a vector holds for it. */
extern int64 datum_to_int(Oid type, Datum value);
extern Datum int_to_datum(Oid type, int64 value);

extern bool stored_bytes_are_valid(const ValueType *type, Bytes bytes);

/* Reports corruption unless the bytes are a value of the type.  The source may be NULL. */
extern void check_stored_bytes(const ValueType *type, Bytes bytes, Source *source);

/* Checks the bytes, and allocates in the current context. */
extern Datum bytes_to_datum(const ValueType *type, Bytes bytes, Source *source);

/* The same for bytes that are known to be valid. */
extern Datum checked_bytes_to_datum(const ValueType *type, Bytes bytes);

/* The value at a row that is not null. */
extern Datum vector_datum(const ValueType *type, const Vector *vector, uint32 row);

/* The stored bytes of a datum.  The result may point into the datum. */
extern Bytes datum_to_bytes(const ValueType *type, Datum value);

/* The bytes at a row.  A scaled numeric is converted to digits, in the current context. */
extern Bytes vector_stored_bytes(const ValueType *type, const Vector *vector, uint32 row);

/* A row that is not null, as its type's output function gives it. */
extern char *value_to_text(const ValueType *type, const Vector *vector, uint32 row);

/* Convert a name between the server's encoding and UTF-8, which footers use. */
extern char *name_to_file(const char *name);
extern char *name_from_file(const char *name);

#endif
