/*
 * sql.h
 *	  What the SQL functions have in common.
 */
#ifndef ZONED_SQL_H
#define ZONED_SQL_H

#include "funcapi.h"

#include "store/file.h"

/* No SQL function of ours returns more columns than this. */
#define MAX_RESULT_COLUMNS 16

/* Opens the file that the first argument names, if the caller may look into files. */
extern ZonedFile *open_for_inspection(FunctionCallInfo fcinfo, OpenMode mode);

/* Adds a row to the result, after InitMaterializedSRF().  "nulls" may be NULL if none is null. */
extern void return_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls);

#endif
