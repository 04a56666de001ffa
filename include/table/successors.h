/*
 * successors.h
 *	  Locks the later versions of an archived row that has been updated.
 */
#ifndef ZONED_SUCCESSORS_H
#define ZONED_SUCCESSORS_H

#include "access/tableam.h"

#include "store/row_marks.h"

/*
 * Takes KEY SHARE locks on all of them, committed or not.  Returns false if a transaction that has
 * committed has deleted one, or changed its key.
 */
extern bool share_key_of_successors(Relation relation, RowFate fate);

/* Says why we cannot lock the latest, when this transaction has changed an earlier one. */
extern TM_Result explain_own_change(Relation relation, RowFate fate, TM_FailureData *failure);

#endif
