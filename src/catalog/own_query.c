/*
 * own_query.c
 *	  Runs the statements of upkeep, from which no policy hides the rows of the user's own table.
 *
 * An owner could turn FORCE ROW LEVEL SECURITY off, so it gains nothing by that.  But PostgreSQL's
 * switch for it, SECURITY_NOFORCE_RLS, would also open other people's tables, wherever a view or a
 * function reads them as their owner.  So we exempt single references to tables instead, before
 * the rewriter has expanded any view.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "parser/parse_relation.h"
#include "parser/parser.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/snapmgr.h"

#include "catalog/own_query.h"

static void
exempt_own_tables(Query *query)
{
	ListCell *cell;

	foreach(cell, query->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_RELATION &&
			owns_relation(entry->relid) && has_rights_to_check(entry))
			rights_to_check(query, entry)->checkAsUser = BOOTSTRAP_SUPERUSERID;
	}
}

static bool
exempt_at_all_levels(Node *node, void *unused)
{
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, exempt_at_all_levels, NULL);
	exempt_own_tables((Query *) node);
	return query_tree_walker((Query *) node, exempt_at_all_levels, NULL, 0);
}

PlannedStmt *
plan_own_select(SelectStmt *select)
{
	RawStmt *raw = makeNode(RawStmt);
	Query *query;

	raw->stmt = (Node *) select;
	query = parse_analyze_fixedparams(raw, "", NULL, 0, NULL);
	exempt_own_tables(query);
	return pg_plan_query(linitial(pg_rewrite_query(query)), "", 0, NULL);
}

uint64
run_plan(PlannedStmt *plan, DestReceiver *receiver)
{
	QueryDesc *query = CreateQueryDesc(plan, "", GetActiveSnapshot(), InvalidSnapshot,
									   receiver != NULL ? receiver : None_Receiver, NULL, NULL, 0);
	uint64 rows;

	ExecutorStart(query, 0);
	if (receiver != NULL)
		run_to_end(query);
	rows = query->estate->es_processed;
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
	return rows;
}

static void
quote_statement_in_error(void *text)
{
	errposition(0);
	errcontext("SQL statement \"%s\"", (char *) text);
}

/* A rule may have made it several statements. */
static uint64
run_rewritten(List *queries, DestReceiver *receiver)
{
	uint64 rows = 0;
	ListCell *cell;

	foreach(cell, pg_plan_queries(queries, "", 0, NULL))
	{
		PlannedStmt *plan = lfirst(cell);

		CommandCounterIncrement();
		PushActiveSnapshot(GetTransactionSnapshot());
		if (plan->commandType == CMD_UTILITY)
			ProcessUtility(plan, "", false, PROCESS_UTILITY_QUERY, NULL, NULL, None_Receiver, NULL);
		else if (plan->canSetTag)
			rows = run_plan(plan, receiver);
		else
			(void) run_plan(plan, None_Receiver);
		PopActiveSnapshot();
	}
	CommandCounterIncrement();
	return rows;
}

/* No policy applies to DDL. */
static void
run_ddl(const char *text)
{
	int result;

	SPI_connect();
	if ((result = SPI_execute(text, false, 0)) < 0)
		elog(ERROR, "SPI_execute failed: %s", SPI_result_code_string(result));
	SPI_finish();
}

uint64
run_own_statement(const char *text, DestReceiver *receiver)
{
	ErrorContextCallback context = {error_context_stack, quote_statement_in_error,
									unconstify(char *, text)};
	List *parsed = raw_parser(text, RAW_PARSE_DEFAULT);
	Node *statement = list_length(parsed) == 1 ? linitial_node(RawStmt, parsed)->stmt : NULL;
	Query *query;
	uint64 rows;

	if (statement == NULL || !(IsA(statement, SelectStmt) || IsA(statement, DeleteStmt)))
	{
		run_ddl(text);
		return 0;
	}
	error_context_stack = &context;
	query = parse_analyze_fixedparams(linitial(parsed), text, NULL, 0, NULL);
	(void) exempt_at_all_levels((Node *) query, NULL);
	rows = run_rewritten(pg_rewrite_query(query), receiver);
	error_context_stack = context.previous;
	return rows;
}
