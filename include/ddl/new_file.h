/*
 * new_file.h
 *	  Tests that a file table will find its columns in a file that it is being given.
 */
#ifndef ZONED_NEW_FILE_H
#define ZONED_NEW_FILE_H

#include "utils/relcache.h"

#include "store/file.h"

extern void check_columns_of_new_file(Relation relation, FileEntry *file);

/* The same for each of a table's files that can be read. */
extern void check_columns_of_new_location(Relation relation);

#endif
