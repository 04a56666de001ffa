/*
 * choose.h
 *	  Chooses maps for a file when the user has specified none.
 */
#ifndef ZONED_CHOOSE_H
#define ZONED_CHOOSE_H

#include "write/map_spec.h"

/* Reading a column this short costs no more than reading its filter. */
#define MIN_ROWS_FOR_FILTER THRESHOLD("min_rows_for_filter", 1024)

/* The sample ends at either limit.  It spans two Bloom filter zones, so they can be compared. */
#define SAMPLE_ROWS THRESHOLD("sample_rows", 2 * 65536)
#define SAMPLE_BYTES THRESHOLD("sample_bytes", 48 << 20)

/* The share of the file's size that all chosen maps together should stay within. */
#define MAPS_SHARE 0.097

typedef struct ColumnSample
{
	int column;
	char *name;
	const ValueType *type;
	const Vector *values; /* of its first rows */
	bool is_looked_up;	  /* so it needs a locator at any price, if nothing cheaper will do */
	bool has_filter;	  /* or a locator, in a map that the user has specified */
	bool only_bounds; /* another column has the same values in a form that suits sets and filters */
} ColumnSample;

/* Returns a list of MapSpec.  stored_bytes is what the sampled rows take in the file. */
extern List *choose_maps(List *samples, uint64 stored_bytes);

/* For "auto" with a key, whose KeyParts are given.  NULL if the key needs no map of its own. */
extern MapSpec *choose_for_key(const MapSpec *wish, List *parts, List *samples);

/* What that returns for a key that needs a map. */
extern MapSpec *map_for_key(const MapSpec *wish, bool has_expression);

/* Renames each chosen map whose name the user has given to another. */
extern void avoid_names_of(List *chosen, List *specified);

/* The statistics that the footer keeps of the whole file, or NULL if no column has any. */
extern MapSpec *choose_summary(List *names, List *types);

#endif
