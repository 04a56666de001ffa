/*
 * item_copy.h
 *	  Copies an archive's items to another TOAST relation, each with its history.
 */
#ifndef ZONED_ITEM_COPY_H
#define ZONED_ITEM_COPY_H

#include "store/storage.h"

typedef struct Cutoffs
{
	TransactionId horizon; /* what was deleted before it is left behind */
	TransactionId frozen;  /* what was inserted before it is frozen */
	MultiXactId oldest_multi;

	/* Is moved on to the latest deletion that has been made final.  Standbys must see that one. */
	TransactionId unseen;
} Cutoffs;

/* Takes the kinds between two, in the order of their keys.  Nobody may be changing those. */
extern void copy_items(const Storage *old, const Storage *new, ItemKind first, ItemKind last,
					   Cutoffs *cutoffs);

/* Is a row of a pinned page dead to all?  "unseen" is as above. */
extern bool is_left_behind(HeapTuple row, Buffer buffer, TransactionId horizon,
						   TransactionId *unseen);

#endif
