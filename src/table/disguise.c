/*
 * disguise.c
 *	  Lets a table pass for a heap, for heapam's index builds.
 *
 * Those refuse a relation whose rd_tableam is not heapam's own.  So we set it for the time of the
 * call, and again whenever an invalidation has reloaded the relation.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/inval.h"

#include "catalog/archives.h"
#include "table/callbacks.h"
#include "table/disguise.h"

static Relation disguised = NULL;

static void
disguise_again(Datum unused, Oid relation)
{
	if (disguised != NULL)
		disguised->rd_tableam = heapam;
}

void
disguise_init(void)
{
	CacheRegisterRelcacheCallback(disguise_again, 0);
}

void
disguise(Relation relation)
{
	if (disguised != NULL)
		elog(ERROR, "cannot build an index of a zoned table while building another");
	disguised = relation;
	relation->rd_tableam = heapam;
}

void
end_disguise(void)
{
	if (disguised != NULL)
		disguised->rd_tableam = archive_routine;
	disguised = NULL;
}

bool
lift_disguise(Relation relation)
{
	if (disguised != relation)
		return false;
	end_disguise();
	return true;
}
