/*
 * binding.h
 *	  Matches a table's declared columns with those that a file has stored.
 */
#ifndef ZONED_BINDING_H
#define ZONED_BINDING_H

#include "types/schema.h"

/* A binding for each column, or an error if the file does not fit the declaration. */
extern Binding *schema_bind(Schema *schema, const Footer *footer, Source *source);

/* Refuses a file whose text is in another encoding. */
extern void check_file_encoding(const Footer *footer, const char *path);

/* Can a column of one type be declared as the other? */
extern bool type_widens_to(Oid stored, Oid declared);

#endif
