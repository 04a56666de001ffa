/*
 * sql.h
 *	  What the SQL functions have in common.
 */
#ifndef ZONED_SQL_H
#define ZONED_SQL_H

#include "funcapi.h"

#include "store/file.h"

/* Of any of our functions. */
#define MAX_RESULT_COLUMNS 16

/* Opens the file that the first argument names, if the caller may look into files. */
extern ZonedFile *open_for_inspection(FunctionCallInfo fcinfo, OpenMode mode);

/* Adds to the result of a function that has called InitMaterializedSRF().  NULL has no nulls. */
extern void return_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls);

#endif
