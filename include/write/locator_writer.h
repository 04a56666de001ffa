/*
 * locator_writer.h
 *	  Gathers the keys of a file's rows, and makes the pages of a "locate" statistic of them.
 */
#ifndef ZONED_LOCATOR_WRITER_H
#define ZONED_LOCATOR_WRITER_H

#include "expr/key_part.h"
#include "format/footer.h"

typedef struct LocatorWriter LocatorWriter;

/* Takes a list of KeyPart.  If zone_len is zero, locator_writer_end_zone() must be called. */
extern LocatorWriter *locator_writer_create(List *parts, uint64 zone_len);

/* Adds the next values of a column, which need not be one of the key's.  They must be flat. */
extern void locator_writer_add(LocatorWriter *writer, int column, const Vector *values);
extern void locator_writer_end_zone(LocatorWriter *writer, uint64 end);

/* Moves what it has gathered to disk. */
extern void locator_writer_shrink(LocatorWriter *writer);

/* Once it has all rows: chooses the slots, and which to leave out.  The fences come later. */
extern Locator *locator_writer_describe(LocatorWriter *writer, double fpp, double max_share);

/*
 * Shows each page to a function, sets the fences, and returns the number of postings.  The writer
 * cannot be used again.
 */
typedef void (*PageVisitor)(void *arg, const char *page, uint64 number);
extern uint64 locator_writer_finish(LocatorWriter *writer, Locator *locator, PageVisitor visit,
									void *arg);

#endif
