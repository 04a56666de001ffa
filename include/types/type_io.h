/*
 * type_io.h
 *	  Input and output that give back exactly the value that was stored.
 */
#ifndef ZONED_TYPE_IO_H
#define ZONED_TYPE_IO_H

typedef struct TypeIo TypeIo;

extern TypeIo *type_io_create(Oid type, int32 typmod);

/* Both heed the present settings, and allocate in the current context. */
extern char *type_io_write(TypeIo *io, Datum value);
extern Datum type_io_read(TypeIo *io, char *text);

#endif
