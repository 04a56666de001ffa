/*
 * read_back.h
 *	  Makes sure of an archive's new files, before anything relies on them.
 */
#ifndef ZONED_READ_BACK_H
#define ZONED_READ_BACK_H

#include "catalog/table.h"
#include "write/digest.h"

/* Reads all rows of its files. */
extern Digest digest_table(Table *table);

/* Fails unless a finished writer's files are sound, and read back as the rows that went in. */
extern void verify_new_files(Relation holder, List *files, Digest written);

#endif
