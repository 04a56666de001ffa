/*
 * table_sample.c
 *	  TABLESAMPLE on a parent that has zoned partitions.
 *
 * PostgreSQL refuses the clause on a foreign table, but ignores it on a foreign partition, which
 * would then return all its rows.  So we add a qual that decides by a hash of each row's ctid, as
 * BERNOULLI does on a heap.  That is a fair answer for SYSTEM too.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "common/pg_prng.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "catalog/private_functions.h"
#include "plan/table_sample.h"

SQL_FUNCTION(zoned_is_sampled);

enum
{
	ARG_CTID,
	ARG_PERCENT,
	ARG_IS_REPEATABLE,
	ARG_SEED
};

void
add_sampling_qual(PlannerInfo *root, RelOptInfo *rel)
{
	const RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);
	const TableSampleClause *clause = entry->tablesample;
	Oid function = clause != NULL ? find_private_function("is_sampled") : InvalidOid;
	RestrictInfo *qual;
	Node *percent;
	List *arguments;

	if (clause == NULL)
		return;
	if (!OidIsValid(function) || !bms_is_empty(pull_varnos(root, (Node *) clause)) ||
		(clause->tsmhandler != F_BERNOULLI && clause->tsmhandler != F_SYSTEM) ||
		contain_volatile_functions((Node *) clause))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot use this TABLESAMPLE clause on zoned table \"%s\"",
				   get_rel_name(entry->relid)),
			errhint(
				"Use BERNOULLI or SYSTEM, with arguments that are the same for the whole query."));

	arguments = list_make4(
		makeVar((int) rel->relid, SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0),
		linitial(clause->args), makeBoolConst(clause->repeatable != NULL, false),
		clause->repeatable != NULL ? clause->repeatable
								   : (Expr *) makeNullConst(FLOAT8OID, -1, InvalidOid));
	qual = make_simple_restrictinfo(root,
									(Expr *) makeFuncExpr(function, BOOLOID, arguments, InvalidOid,
														  InvalidOid, COERCE_EXPLICIT_CALL));
	percent = estimate_expression_value(root, linitial(clause->args));
	if (IsA(percent, Const) && !((Const *) percent)->constisnull)
		qual->norm_selec = fmin(fmax(DatumGetFloat4(((Const *) percent)->constvalue) / 100, 0), 1);
	rel->baserestrictinfo = lcons(qual, rel->baserestrictinfo);
	rel->baserestrict_min_security = 0;

	/* Each process would draw a seed of its own. */
	rel->consider_parallel = false;
}

/* Without REPEATABLE, one seed serves all rescans, as on a heap. */
static uint64
seed_for(FunctionCallInfo fcinfo)
{
	if (PG_GETARG_BOOL(ARG_IS_REPEATABLE))
	{
		if (PG_ARGISNULL(ARG_SEED))
			ereport(ERROR, errcode(ERRCODE_INVALID_TABLESAMPLE_REPEAT),
					errmsg("TABLESAMPLE REPEATABLE parameter cannot be null"));
		return DatumGetUInt32(DirectFunctionCall1(hashfloat8, PG_GETARG_DATUM(ARG_SEED)));
	}
	if (fcinfo->flinfo->fn_extra == NULL)
	{
		fcinfo->flinfo->fn_extra = MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(uint64));
		*(uint64 *) fcinfo->flinfo->fn_extra = pg_prng_uint64(&pg_global_prng_state);
	}
	return *(uint64 *) fcinfo->flinfo->fn_extra;
}

Datum
zoned_is_sampled(PG_FUNCTION_ARGS)
{
	double percent = PG_ARGISNULL(ARG_PERCENT) ? NAN : PG_GETARG_FLOAT4(ARG_PERCENT);
	uint32 hash;

	if (!(percent >= 0 && percent <= 100))
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLESAMPLE_ARGUMENT),
				errmsg("sample percentage must be between 0 and 100"));
	if (PG_ARGISNULL(ARG_CTID))
		PG_RETURN_NULL();
	hash = (uint32) hash_bytes_extended((const uint8 *) PG_GETARG_POINTER(ARG_CTID),
										sizeof(ItemPointerData), seed_for(fcinfo));
	PG_RETURN_BOOL(hash < ((double) PG_UINT32_MAX + 1) * percent / 100);
}
