/*
 * run_sql.h
 *	  Runs DDL of our own.
 */
#ifndef ZONED_RUN_SQL_H
#define ZONED_RUN_SQL_H

#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

static inline void
run_sql(const char *sql)
{
	SPI_connect();
	if (SPI_execute(sql, false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not run \"%s\"", sql);
	SPI_finish();
}

static inline char *
qualified_name(Oid relation)
{
	return quote_qualified_identifier(get_namespace_name_or_temp(get_rel_namespace(relation)),
									  get_rel_name(relation));
}

#endif
