/*
 * guards.c
 *	  Refuses changes to a stored table that would leave a copy of it wrong.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_publication.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "catalog/table.h"
#include "fdw/guards.h"

/* That includes a publication of all tables, of its schema, or of one of its ancestors. */
static bool
is_published(Oid table, CmdType change)
{
	Relation relation = table_open(table, AccessShareLock);
	PublicationDesc published;

	RelationBuildPublicationDesc(relation, &published);
	table_close(relation, NoLock);
	switch (change)
	{
		case CMD_INSERT:
			return published.pubactions.pubinsert;
		case CMD_UPDATE:
			return published.pubactions.pubupdate;
		case CMD_DELETE:
			return published.pubactions.pubdelete;
		default:
			return published.pubactions.pubtruncate;
	}
}

/* No publication lists a foreign table, so we ask about its storage and its parent. */
void
check_not_published(Relation relation, const TableOptions *options, CmdType change)
{
	if (options->replicate &&
		(is_published(table_storage(relation, NULL)->oid, change) ||
		 (RelationGetForm(relation)->relispartition &&
		  is_published(get_partition_parent(RelationGetRelid(relation), true), change))))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot change zoned table \"%s\", because a publication would miss the change",
				   RelationGetRelationName(relation)),
			errdetail("Logical replication does not carry the rows of a foreign table."),
			errhint("If subscribers can do without them, give it the option replicate 'false'."));
}

/* Every script that pg_dump or pg_restore runs begins by setting these three. */
static bool
is_restoring_dump(void)
{
	return !check_function_bodies && !row_security && namespace_search_path[0] == '\0';
}

/*
 * A dump made with --include-foreign-data has a stored table's rows twice: in its storage, and as
 * rows to insert.  They come in either order, and perhaps from two sessions at once.  So a restore
 * may insert only into a storage that is complete and empty.  That gives the storage its version
 * item, whose key then keeps the other copy out.
 */
void
check_restore(Relation relation, const StorageWriter *writer)
{
	static Oid being_filled = InvalidOid; /* a dump may have a statement for each row */
	Relation heap;
	bool is_allowed;

	if (!is_restoring_dump() || being_filled == RelationGetRelid(relation))
		return;
	heap = storage_open(table_storage(relation, NULL), AccessShareLock);
	is_allowed = writer != NULL ? storage_writer_is_first(writer) : storage_has_key(heap);
	table_close(heap, NoLock);

	if (!is_allowed)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot restore rows into zoned table \"%s\", whose storage has them already",
				   RelationGetRelationName(relation)),
			errdetail("A dump made with --include-foreign-data has a stored table's rows twice."),
			errhint(
				"Ignore this error, or leave the table out with --exclude-table-data. To add other rows, first run \"SET row_security = on\"."));
	if (writer != NULL)
		being_filled = RelationGetRelid(relation);
}
