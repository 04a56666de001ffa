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
#include "change/guards.h"
#include "settings.h"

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
 * rows to insert.  They come in either order, and perhaps from two sessions at once.  We cannot
 * tell such a dump from one of a heap, so the user must.
 */
void
check_not_restoring(Relation relation)
{
	if (is_restoring_dump() && !zoned_restore_rows)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot insert into stored table \"%s\" while a dump is being restored",
				   RelationGetRelationName(relation)),
			errdetail(
				"A dump has a stored table's rows in its storage. With --include-foreign-data it has them a second time."),
			errhint(
				"If the dump has that storage, nothing is missing. If it has only these rows, restore it with PGOPTIONS='-c zoned_fdw.restore_rows=on'."));
}
