/*
 * adoption.c
 *	  Makes a heap a table that is USING zoned, without touching a row.
 *
 * Our hot rows lie just as a heap's do, so only the catalog has to change.  Nobody else sees that
 * before the commit, and until then we can write files while others use the table as a heap.  But
 * whoever has it open at the commit would go on doing so, and miss the archived rows.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "table/adoption.h"
#include "table/loads.h"

void
adopt_heap(Relation relation)
{
	Oid table = RelationGetRelid(relation);
	Oid method = get_table_am_oid("zoned", false);
	Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));

	((Form_pg_class) GETSTRUCT(tuple))->relam = method;
	CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
	table_close(catalog, RowExclusiveLock);
	(void) deleteDependencyRecordsForClass(RelationRelationId, table, AccessMethodRelationId,
										   DEPENDENCY_NORMAL);
	recordDependencyOn(&(ObjectAddress){RelationRelationId, table},
					   &(ObjectAddress){AccessMethodRelationId, method}, DEPENDENCY_NORMAL);
	CommandCounterIncrement();
	ensure_toast_relation(relation);
}
