/*
 * index_maps.h
 *	  Chooses maps from a table's indexes.
 */
#ifndef ZONED_INDEX_MAPS_H
#define ZONED_INDEX_MAPS_H

#include "catalog/table.h"

/* Bounds are of little use if more of the pairs of zones overlap than this. */
#define MOST_OVERLAP 0.5

typedef enum StandIn
{
	NO_STAND_IN,
	BY_BOUNDS, /* which every column of a scalar type has anyway */
	BY_LOOKUP,
	BY_EXPRESSION,
	BY_TOKENS
} StandIn;

/* One key of an index. */
typedef struct IndexKey
{
	StandIn stand_in;
	char *name;		   /* of the column or the path, as "maps" takes it */
	AttrNumber column; /* zero unless the key is just a column */
	bool can_be_hashed;
	const char *token_class;
	const char *expression; /* of the named column, as a map's key has it */
	const ValueType *operand_type;
} IndexKey;

extern List *open_valid_indexes(Relation heap);
extern void close_indexes(List *indexes);

/* Returns an array with one for each of the index's keys. */
extern IndexKey *describe_keys(Relation heap, Relation index);

/* A value for "maps", or NULL if the indexes call for nothing. */
extern char *maps_for_indexes(Relation heap);

/* Would a file's maps find a value of this column as well as those chosen for an index would? */
extern bool maps_serve_lookups(const FileMaps *maps, const Binding *binding);

/*
 * Has a file a usable locator for an expression of one of its columns, or with NOT_STORED of any?
 */
extern bool maps_serve_expression(const FileMaps *maps, int column, const ValueType *type,
								  const char *key);

#endif
