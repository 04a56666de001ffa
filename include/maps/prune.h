/*
 * prune.h
 *	  Runs a file's maps in order, until no row is live or no map is left.
 */
#ifndef ZONED_PRUNE_H
#define ZONED_PRUNE_H

#include "format/limits.h"
#include "maps/file_maps.h"
#include "maps/predicate.h"

/* Cells in the picture that EXPLAIN draws of where rows were live. */
#define STRIP_CELLS 50

/* What one map did in one pass.  A pass runs all the maps for one range of a file's rows. */
typedef struct MapReport
{
	bool applies;		 /* to some leaf */
	bool was_not_needed; /* it applied, but nothing was live */
	bool loaded;		 /* one of its statistics was asked */
	uint64 zones;
	uint64 zones_pruned;
	uint64 bytes_read;
} MapReport;

/* Called after each map, with the rows that are still live. */
typedef void (*MapObserver)(void *arg, const ZoneMap *map, const MapReport *report,
							const Spans *live);

typedef struct Pruner
{
	MemoryContext memory;
	const Footer *footer;
	const Binding *bindings;
	const Quals *quals;
	const FileMaps *maps;

	/* For the planner: Bloom filters and other large statistics are not read. */
	bool cheap_only;

	/* After pruner_run(): the Outcomes of each qual, and of all together. */
	Spans *qual_outcomes;
	Spans live;
	bool has_probed; /* a Bloom filter has been asked, so few of the live rows are likely to pass */
	Spans *row_kinds; /* by leaf: the RowKinds that the maps have not ruled out */

	/* Private. */
	uint64 *located_among;		 /* by leaf: the zones of the map that has located it, or zero */
	struct LeafResult **results; /* by map, then by leaf */
} Pruner;

extern Pruner *pruner_create(const FileMaps *maps, const Binding *bindings, const Quals *quals);

/* Starts a pass from the footer alone, with no I/O.  Returns whether any row is live. */
extern bool pruner_start(Pruner *pruner);

/*
 * Goes on with the maps, for some of the rows.  The reports for adjacent ranges add up to the
 * report for their union.  The observer may be NULL.
 */
extern void pruner_run(Pruner *pruner, Range rows, MapObserver observe, void *arg);

/*
 * Runs the maps of several whole files, one map of each at a time, so that they share their round
 * trips.  Each must have been started, and have live rows.  A later pass then reads nothing.  The
 * list is used up.
 */
extern void pruners_run_together(List *pruners);

/* Reports the maps as unused, for a pass that does not prune.  The live rows are given as NULL. */
extern void pruner_report_idle(Pruner *pruner, Range rows, MapObserver observe, void *arg);

/* The statistics of a map that apply to a leaf, which need not be among the pruner's quals. */
extern List *pruner_statistics(Pruner *pruner, int map, Leaf *leaf);

/*
 * The bounds of a column of integers or times in a whole file, which must have rows, if it has any.
 */
extern bool summary_int_range(ZoneMap *summary, const Binding *binding, int64 *least,
							  int64 *greatest);

#endif
