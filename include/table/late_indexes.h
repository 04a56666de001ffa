/*
 * late_indexes.h
 *	  Gives a table's archived rows the maps for an index that has just been made.
 */
#ifndef ZONED_LATE_INDEXES_H
#define ZONED_LATE_INDEXES_H

/* Where that cannot be done now, or no map can serve the index, it says so in a notice. */
extern void add_index_maps(Oid table, bool is_concurrent);

#endif
