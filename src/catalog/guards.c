/*
 * guards.c
 *	  Refuses changes to a file table that would leave a copy of it, or its original, wrong.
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

#include "catalog/guards.h"
#include "catalog/outside_files.h"
#include "settings.h"

/* That includes a publication of all tables, of its schema, or of one of its ancestors. */
static bool
publishes_inserts(Oid table)
{
	Relation relation = table_open(table, AccessShareLock);
	PublicationDesc published;

	RelationBuildPublicationDesc(relation, &published);
	table_close(relation, NoLock);
	return published.pubactions.pubinsert;
}

/* No publication lists a foreign table, so we ask about its parent. */
static void
check_not_published(Relation relation)
{
	if (RelationGetForm(relation)->relispartition &&
		publishes_inserts(get_partition_parent(RelationGetRelid(relation), true)))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot change zoned table \"%s\", because a publication would miss the change",
				   RelationGetRelationName(relation)),
			errdetail("Logical replication does not carry the rows of a foreign table."),
			errhint("If subscribers can do without them, give it the option replicate 'false'."));
}

/* Every script that pg_dump or pg_restore runs begins by setting these three. */
bool
is_restoring_dump(void)
{
	return !check_function_bodies && !row_security && namespace_search_path[0] == '\0';
}

/*
 * A dump made with --include-foreign-data has a table's rows twice: in the files of its record, and
 * as rows to insert.  They come in either order, and perhaps from two sessions at once.  We cannot
 * tell such a dump from one of a heap, so the user must.
 */
static void
check_not_restoring(Relation relation)
{
	if (is_restoring_dump() && !zoned_restore_rows)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot insert into zoned table \"%s\" while a dump is being restored",
				   RelationGetRelationName(relation)),
			errdetail(
				"A dump has the record of the table's files. With --include-foreign-data it has the rows a second time."),
			errhint(
				"If the dump has that record, nothing is missing. If it has only these rows, restore it with PGOPTIONS='-c zoned_fdw.restore_rows=on'."));
}

bool
is_claimed(Relation relation)
{
	Storage *record = table_record(relation, NULL);

	return record != NULL && record_claim(record).is_ours;
}

void
check_claimed(Relation relation)
{
	if (table_options(RelationGetRelid(relation)).storage != NULL && !is_claimed(relation))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"cannot change the files of zoned table \"%s\", which this database has not claimed",
				RelationGetRelationName(relation)),
			errdetail(
				"The database has been copied, restored, promoted or upgraded, and its original may still use them."),
			errhint(
				"If it does not, or this copy has files of its own, call zoned_claim() on the table."));
}

void
check_may_insert(Relation relation)
{
	TableOptions options = table_options(RelationGetRelid(relation));

	if (!options.writable)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot insert into zoned table \"%s\", which is not writable",
				   RelationGetRelationName(relation)),
			errhint(
				"Make its option file a directory and add the option writable 'true'. Or make it a stored table, with zoned_restore() and zoned_archive()."));
	if (options.replicate)
		check_not_published(relation);
	check_claimed(relation);
	if (options.storage != NULL)
		check_not_restoring(relation);
}
