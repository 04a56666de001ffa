/*
 * query.h
 *	  Runs a SELECT into a writer.
 */
#ifndef ZONED_QUERY_H
#define ZONED_QUERY_H

#include "write/writer.h"

/* chunk_by may be NULL. */
extern WriteResult write_query(const WriteOptions *options, const char *query,
							   const char *chunk_by);

#endif
