/*
 * restored_items.c
 *	  Tells the ledger of the offloaded files that a restore brings back.
 *
 * A table that is restored in its own database names files which the ledger takes to be unneeded
 * since long ago.  Once that table is dropped, it is too late to ask it.  So each storage has a
 * trigger that sees the rows come in.  Our own writes do not fire it.
 *
 * It is an internal trigger, made when the storage joins its table.  One that was dumped would be
 * restored only after the rows.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "executor/tuptable.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "commands/sql.h"
#include "ddl/restored_items.h"
#include "store/ledger.h"
#include "store/offload_item.h"

SQL_FUNCTION(zoned_item_restored);

void
watch_restored_items(Oid storage)
{
	const Storage *ledger = ledger_open();
	CreateTrigStmt *statement = makeNode(CreateTrigStmt);
	Oid function;

	if (ledger == NULL)
		return;
	function = GetSysCacheOid3(
		PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("_zoned_item_restored"),
		PointerGetDatum(buildoidvector(NULL, 0)), ObjectIdGetDatum(get_rel_namespace(ledger->oid)));
	statement->trigname = "zoned_restored";
	statement->row = true;
	statement->timing = TRIGGER_TYPE_AFTER;
	statement->events = TRIGGER_TYPE_INSERT;
	(void) CreateTriggerFiringOn(statement, NULL, storage, InvalidOid, InvalidOid, InvalidOid,
								 function, InvalidOid, NULL, true, false, TRIGGER_FIRES_ALWAYS);
	CommandCounterIncrement();
}

/* The storage may have no index yet, so we take the row as it comes.  Its readers report damage. */
Datum
zoned_item_restored(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;
	Storage storage;
	StorageItem item;
	Offloaded offloaded;

	if (!CALLED_AS_TRIGGER(fcinfo) || !trigger->tg_trigger->tgisinternal)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("this function is only for the storage of zoned tables"));
	storage = (Storage){RelationGetRelid(trigger->tg_relation),
						RelationGetRelationName(trigger->tg_relation)};
	if (item_from_row(&storage, trigger->tg_relation, trigger->tg_trigtuple, ITEM_COPY, &item) &&
		offload_item_unpack(&item, &offloaded))
		ledger_note_use(ledger_open(), storage.oid, offloaded.location);
	return PointerGetDatum(NULL);
}
