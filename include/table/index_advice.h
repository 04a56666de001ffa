/*
 * index_advice.h
 *	  Tells the user what the maps cannot do that an index did.
 */
#ifndef ZONED_INDEX_ADVICE_H
#define ZONED_INDEX_ADVICE_H

#include "catalog/table.h"

/* The parts of a notice.  Only the hint may be NULL. */
typedef struct Advice
{
	const char *message;
	const char *detail;
	const char *hint;
} Advice;

/* A file of a table's rows, to judge by.  It has a binding for each of the schema's columns. */
typedef struct JudgedFile
{
	const Schema *schema;
	const FileMaps *maps;
	const Binding *bindings;
	bool has_given_maps; /* and not those chosen from the indexes */
} JudgedFile;

/* Returns NULL if there is nothing to say.  The file may be NULL. */
extern Advice *advice_on_index(Relation heap, Relation index, const JudgedFile *file);

/* These give notices, and judge by the archive's last file. */
extern void advise_on_indexes(Relation heap, Relation archive);
extern void advise_on_own_indexes(Oid table);
extern void advise_on_new_index(Relation relation, bool is_concurrent, bool has_all_maps);

#endif
