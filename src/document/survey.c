/*
 * survey.c
 *	  Finds the paths that are common in some documents.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"

#include "document/json_value.h"
#include "document/survey.h"
#include "format/limits.h"
#include "types/decimal.h"

/* Past this many, new paths are passed over.  A common one will have come up long before. */
#define MAX_SURVEYED_PATHS THRESHOLD("max_surveyed_paths", 8192)

/* A prime, so that the documents that we look at follow no pattern of the data's. */
#define STRIDE 7919

/* Trimmed numbers are all stored at the greatest scale, which must leave room for whole digits. */
#define MAX_TRIMMED_SCALE 9

/* A scale is not raised for the sake of fewer numbers than one in so many. */
#define RARE_SCALE 50

typedef struct Tally
{
	PathCount count; /* must be first */
	int number;
	uint32 by_scale[MAX_DECIMAL_SCALE + 1];
	uint32 trimmed_by_scale[MAX_DECIMAL_SCALE + 1]; /* those whose fraction does not end in zero */
} Tally;

static Tally *
add_tally(List **tallies, PathTree *node, KeyPath path)
{
	Tally *tally = palloc0(sizeof(Tally));

	tally->count.path = path;
	tally->number = node->field = list_length(*tallies);
	*tallies = lappend(*tallies, tally);
	return tally;
}

static void
count_scalar(Tally *tally, JsonValue value)
{
	int64 decimal;
	int scale;

	tally->count.scalars++;
	if (value.type != JENTRY_ISNUMERIC || !json_decimal(value, &decimal, &scale))
		return;
	tally->by_scale[scale]++;
	tally->trimmed_by_scale[scale] += scale == 0 || decimal % 10 != 0;
}

static void
count_members(List **tallies, JsonValue object, PathTree *tree, KeyPath path)
{
	JsonMembers members = json_members(object);
	Bytes key;
	JsonValue value;

	check_stack_depth();
	while (json_next_member(&members, &key, &value))
	{
		PathTree *child = path_tree_child(tree, key);
		Tally *tally;

		if (child != NULL && child->field != NO_FIELD)
			tally = list_nth(*tallies, child->field);
		else if (child != NULL || (list_length(*tallies) < MAX_SURVEYED_PATHS &&
								   key_path_bytes(path) + key.len < MAX_PATH_BYTES))
			tally = add_tally(tallies, child = path_tree_add_child(tree, key),
							  key_path_append(path, key));
		else
			continue;

		if (json_is_object(value))
			count_members(tallies, value, child, tally->count.path);
		else if (value.type != JENTRY_ISCONTAINER && value.type != JENTRY_ISNULL)
			count_scalar(tally, value);
	}
}

/* Prices have one scale, and what was a float has lost its last zeros.  We see which fits more. */
static void
choose_scale(Tally *tally)
{
	PathCount *count = &tally->count;
	uint32 best = 0;
	uint32 trimmed = 0;

	for (int scale = 0; scale <= MAX_DECIMAL_SCALE; scale++)
	{
		uint32 fitting;

		trimmed += scale <= MAX_TRIMMED_SCALE ? tally->trimmed_by_scale[scale] : 0;
		fitting = Max(tally->by_scale[scale], trimmed);
		if (fitting <= best + best / RARE_SCALE)
			continue;
		best = fitting;
		count->scale = scale;
		count->is_trimmed = trimmed > tally->by_scale[scale];
	}
	count->has_numbers = best > count->scalars / 2;
}

/* Ties go by the order in which the paths came up, so that the same rows give the same file. */
static int
compare_counts(const ListCell *a, const ListCell *b)
{
	const Tally *x = lfirst(a);
	const Tally *y = lfirst(b);

	if (x->count.scalars != y->count.scalars)
		return x->count.scalars > y->count.scalars ? -1 : 1;
	return x->number - y->number;
}

List *
survey_documents(const Vector *documents, uint32 count, List *wanted)
{
	PathTree *tree = path_tree_create();
	List *tallies = NIL;
	ListCell *cell;

	foreach(cell, wanted)
	{
		KeyPath path = *(KeyPath *) lfirst(cell);

		if (path_tree_add(tree, path)->field == NO_FIELD)
			(void) add_tally(&tallies, path_tree_add(tree, path), path);
	}
	for (uint64 i = 0; i < Min(count, documents->count); i++)
	{
		uint32 row = count < documents->count ? i * STRIDE % documents->count : i;

		CHECK_FOR_INTERRUPTS();
		if (!vector_is_null(documents, row) && json_is_object(json_root(documents->bytes[row])))
			count_members(&tallies, json_root(documents->bytes[row]), tree, (KeyPath){0});
	}
	foreach(cell, tallies)
		choose_scale(lfirst(cell));
	list_sort(tallies, compare_counts);
	return tallies;
}
