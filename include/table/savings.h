/*
 * savings.h
 *	  What archiving would make of a table, judged by a sample.
 */
#ifndef ZONED_SAVINGS_H
#define ZONED_SAVINGS_H

#include "table/chosen_rows.h"
#include "write/archive_writer.h"

typedef struct Savings
{
	double rows;
	double bytes_after; /* with indexes, once the empty space is given back or used again */
	char *maps;			/* as JSON; NULL if there are no rows to archive */
	List *notes;		/* of sentences */
} Savings;

/* Without a tuning, for a table that cannot be archived, it only counts the rows. */
extern Savings estimate_savings(Relation relation, const RowCondition *condition,
								const Tuning *tuning);

#endif
