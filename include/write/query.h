/*
 * query.h
 *	  Runs a SELECT into a writer.
 */
#ifndef ZONED_QUERY_H
#define ZONED_QUERY_H

#include "write/writer.h"

/*
 * Writes a query's rows to a file.  chunk_by is an SQL expression or NULL: a new chunk starts
 * wherever its value changes.
 */
extern WriteResult write_query(const WriteOptions *options, const char *query,
							   const char *chunk_by);

/* The same for a query of the user's own table, from which no policy then hides a row. */
extern WriteResult write_own_query(const WriteOptions *options, const char *query);

#endif
