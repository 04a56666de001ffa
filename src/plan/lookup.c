/*
 * lookup.c
 *	  Estimates for a qual that seeks one of a column's many values.
 *
 * The maps could tell the planner in which zone a value lies, but not that it has more rows than
 * any other.  So we ignore the value, and go by the footers' counts.  That is quicker, and it gives
 * a prepared statement the same costs with and without its arguments.  PostgreSQL then takes the
 * generic plan, and does not plan each run again.
 */
#include "postgres.h"

#include "compat.h"

#include "plan/lookup.h"
#include "plan/selectivity.h"
#include "store/file_list.h"

/* Zero if the column's values are not stored as the table has them. */
static uint64
count_values(const TableFile *file, const Leaf *leaf)
{
	const Binding *binding = &file->bindings[leaf->condition->column];

	return binding->stored != NOT_STORED ? file->footer->columns[binding->stored]->distinct : 0;
}

static bool
seeks_one_value(const Leaf *leaf)
{
	return leaf != NULL && leaf->condition->hasher != NULL && !leaf->condition->is_negated &&
		   !leaf->condition->is_list && !OidIsValid(leaf->condition->cast);
}

static int
largest_file(const Table *table)
{
	int largest = 0;

	for (int i = 1; i < list_length(table->files); i++)
		if (((FileEntry *) list_nth(table->files, i))->rows >
			((FileEntry *) list_nth(table->files, largest))->rows)
			largest = i;
	return largest;
}

/* Of several, the one whose column has most values. */
static Leaf *
find_leaf(Table *table)
{
	TableFile *file = NULL;
	uint64 most = FEW_DISTINCT;
	Leaf *best = NULL;
	ListCell *cell;

	foreach(cell, table->quals->predicates)
	{
		Leaf *leaf = ((Predicate *) lfirst(cell))->leaf;

		if (!seeks_one_value(leaf))
			continue;
		file = file != NULL ? file : table_open_file(table, largest_file(table));
		if (count_values(file, leaf) <= most)
			continue;
		most = count_values(file, leaf);
		best = leaf;
	}
	if (file != NULL)
		table_release_file(table, file);
	return best;
}

static double
width_of(Envelope bounds)
{
	return (double) bounds.greatest - (double) bounds.least + 1;
}

static double
width_in_all_files(const Table *table, uint64 key)
{
	Envelope all = {PG_INT64_MAX, PG_INT64_MIN};
	ListCell *cell;

	foreach(cell, table->files)
	{
		const ListedBounds *bounds = find_listed_bounds(((FileEntry *) lfirst(cell))->stored, key);

		if (bounds == NULL)
			return 0;
		all = (Envelope){Min(all.least, bounds->least), Max(all.greatest, bounds->greatest)};
	}
	return width_of(all);
}

Lookup *
find_lookup(Table *table)
{
	int files = table->schema->is_stored ? table_list_files(table) : 0;
	Leaf *leaf = files > 0 && files <= (int) MAX_KEPT_FILES ? find_leaf(table) : NULL;
	const TableColumn *column;
	Lookup *lookup;

	if (leaf == NULL)
		return NULL;
	column = &table->schema->columns[leaf->condition->column];
	lookup = palloc(sizeof(Lookup));
	*lookup = (Lookup){leaf, .rows = (double) table_count_rows(table)};
	if (column->path == NULL)
	{
		lookup->key = listed_column_key(column->stored_name, column->type->name);
		lookup->width = width_in_all_files(table, lookup->key);
	}
	matcher_forget_argument(leaf->matcher);
	return lookup;
}

double
chance_of_opening(const Lookup *lookup, const TableFile *file)
{
	const ListedBounds *bounds;

	if (lookup->width <= 0)
		return 1;
	bounds = find_listed_bounds(file->file->entry.stored, lookup->key);
	return width_of((Envelope){bounds->least, bounds->greatest}) / lookup->width;
}

/* A value that is in few rows of its own file is taken to be in no other. */
double
share_looked_up(const Lookup *lookup, const TableFile *file)
{
	int position = file->bindings[lookup->leaf->condition->column].stored;
	const StoredColumn *column = position != NOT_STORED ? file->footer->columns[position] : NULL;
	double rows = (double) file->footer->rows;
	double chance = chance_of_opening(lookup, file);

	if (column == NULL || column->distinct == 0)
		return 0;
	if (is_id_like(file->footer, column))
		chance = Min(chance, rows / lookup->rows);
	return chance * (1 - (double) column->null_count / rows) / (double) column->distinct;
}
