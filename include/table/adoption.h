/*
 * adoption.h
 *	  Makes a heap a table that is USING zoned, without touching a row.
 */
#ifndef ZONED_ADOPTION_H
#define ZONED_ADOPTION_H

#include "utils/relcache.h"

/* The table must be locked against DDL now, and against everyone before the commit. */
extern void adopt_heap(Relation relation);

#endif
