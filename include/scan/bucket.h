/*
 * bucket.h
 *	  date_trunc(), date_bin() and casts to date, a vector at a time.
 */
#ifndef ZONED_BUCKET_H
#define ZONED_BUCKET_H

#include "nodes/execnodes.h"

#include "types/owned.h"

#define MAX_BUCKET_ARGUMENTS 3

typedef struct Bucketer Bucketer;

/* The position of the argument that is the time, or -1 if the function is none of ours. */
extern int bucket_time_argument(Oid function);

/* Takes the other arguments, which are not null.  NULL if it cannot help with these. */
extern Bucketer *bucketer_create(const FuncExpr *call, const Datum *arguments);

/* Rows whose bits are set in "skip", which may be NULL, come out as nulls. */
extern const Vector *bucketer_apply(Bucketer *bucketer, const Vector *times, const uint64 *skip);

#endif
