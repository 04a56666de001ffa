/*
 * type_io.h
 *	  Input and output that give back exactly the value that was stored.
 */
#ifndef ZONED_TYPE_IO_H
#define ZONED_TYPE_IO_H

#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"

/* A composite type, or a table's row type, that has gained or lost fields. */
typedef struct Reshaping
{
	Oid type;
	Bitmapset *added; /* attribute numbers */
	Bitmapset *dropped;
} Reshaping;

/* What one command has done to types, that gives their values another text. */
typedef struct TypeChanges
{
	Oid enum_type; /* invalid unless a label was renamed */
	const char *old_label;
	const char *new_label;
	List *reshapings;
} TypeChanges;

typedef struct TypeIo TypeIo;

/* Given changes, it reads text that was written before them.  It must then not write. */
extern TypeIo *type_io_create(Oid type, int32 typmod, const TypeChanges *changes);

/* Both heed the present settings, and allocate in the current context. */
extern char *type_io_write(TypeIo *io, Datum value);
extern Datum type_io_read(TypeIo *io, char *text);

#endif
