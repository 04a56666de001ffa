/*
 * estimate.h
 *	  What the planner learns from a table's files.
 */
#ifndef ZONED_ESTIMATE_H
#define ZONED_ESTIMATE_H

#include <math.h>

#include "nodes/pathnodes.h"

#include "catalog/table.h"
#include "expr/paths.h"

typedef struct ColumnEstimate
{
	double distinct;
	bool is_local; /* files do not share values, as with ids, so distinct counts add up */
	double nulls;
	double value_bytes;
	double stored_bytes;
	double least; /* of a column of integers or times, in a query that joins or groups */
	double greatest;
	Form form;
} ColumnEstimate;

#define EMPTY_COLUMN_ESTIMATE ((ColumnEstimate){.least = INFINITY, .greatest = -INFINITY})

/* Adds the counts of a file or a partition. */
extern void column_estimate_add(ColumnEstimate *sum, const ColumnEstimate *more);

/* The number of distinct values, capped by how many integers lie in the column's range. */
extern double column_distinct(const ColumnEstimate *column);

typedef struct PathEstimate
{
	PathColumn path;
	double distinct;
} PathEstimate;

/* A zoned relation's fdw_private. */
typedef struct Estimate
{
	const char *tag; /* tells it from what other extensions keep there; must be first */

	/* Those of the files.  The relation's own numbers also count its hot rows. */
	double tuples;
	double rows;

	/* Only of a table that is USING zoned: see hot_rows.c. */
	RelOptInfo *hot;
	double hot_share; /* of the rows that its paths expect, those that are likely to be there */

	Bitmapset *attributes;	 /* that the plan above needs, as pull_varattnos() gives them */
	bool has_system_columns; /* among those, or in a qual */
	bool is_unreadable;		 /* some file is missing, damaged or unfit, or we have not looked */
	bool is_ruled_out;		 /* an archive is, by its bounds */
	int ncolumns;
	ColumnEstimate *columns;
	List *paths;	/* of PathEstimate, for the jsonb paths that the query may group by */
	int partitions; /* unpruned, of the table that the query names; 1 if it has none */
	int files;
	double all_files; /* files in all partitions, assuming that each has as many as this */
	int live_files;	  /* those that their footers do not rule out */
	int remote_files; /* of those, in a bucket */
	double live_rows; /* all rows of those files */
	double scanned;	  /* rows that the maps will leave */
	double certain;	  /* of those, known to pass */
	int handover;	  /* see hand_over_files() */
	Cost filter_cost; /* per row scanned; set by paths_create() */

	/* Valid until estimate_release().  "file" is the largest seen, or NULL if none has rows. */
	Table *table;
	TableFile *file;
	const struct Lookup *lookup; /* or NULL */
	int closed_file;			 /* its index plus one, while it waits for estimate_reopen_file() */
} Estimate;

/* A GetForeignRelSize function. */
extern void estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid table);

/* NULL unless it is a zoned relation whose size has been estimated. */
extern Estimate *estimate_of(const RelOptInfo *rel);

/* Takes a step that reads files.  If a file table's make it fail, it sets is_unreadable instead. */
typedef void (*PlanningStep)(PlannerInfo *root, RelOptInfo *rel);
extern void estimate_try(PlannerInfo *root, RelOptInfo *rel, PlanningStep step);

/* Closes the files, once all scan paths are made. */
extern void estimate_release(Estimate *estimate);

/* Makes Quals from a list of RestrictInfo, with the arguments that can be estimated now. */
extern Quals *planner_quals(PlannerInfo *root, RelOptInfo *rel, List *clauses);

/* Installs the hook that keeps the planner from trusting NOT NULL. */
extern void estimate_init(void);

/* Sets "file" again, if it was closed to save memory. */
extern void estimate_reopen_file(Estimate *estimate);

#endif
