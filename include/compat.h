/*
 * compat.h
 *	  Every difference between the PostgreSQL majors that we support.
 *
 * Server-side files include this straight after postgres.h.
 */
#ifndef ZONED_COMPAT_H
#define ZONED_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "zoned_fdw needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"

#define group_clauses(root) ((root)->processed_groupClause)
#define distinct_clauses(root) ((root)->processed_distinctClause)
#define translate_to_child(root, node, child, parent)                                              \
	adjust_appendrel_attrs_multilevel(root, (Node *) (node), child, parent)
#define before_outer_joins(root, node)                                                             \
	remove_nulling_relids((Node *) (node), (root)->outer_join_rels, NULL)
#define through_outer_joins(root, expr, relids) ((Expr *) (expr))
#define parse_type_name(text) typeStringToTypeName(text, NULL)
#define parse_qualified_name(text) stringToQualifiedNameList(text, NULL)
#define range_from_bounds(type, lower, upper) make_range(type, lower, upper, false, NULL)
#define rules_column(of_database)                                                                  \
	((of_database) ? Anum_pg_database_daticurules : Anum_pg_collation_collicurules)
#define insert_index_entries(target, slot, estate)                                                 \
	ExecInsertIndexTuples(target, slot, estate, false, false, NULL, NIL, false)
#define log_snapshot_conflict(heap, xid) gistXLogPageReuse(heap, heap, 0, xid)
#define map_columns(to, from) build_attrmap_by_name(to, from, false)
#define define_index(table, statement, parent)                                                     \
	DefineIndex(table, statement, InvalidOid, parent, InvalidOid, -1, true, false, false, false,   \
				false)
#define FileAddress RelFileLocator
#define choose_file_number(tablespace, persistence)                                                \
	GetNewRelFileNumber(tablespace, NULL, persistence)
#define assume_new_file(rel) RelationAssumeNewRelfilelocator(rel)
#define owns_relation(oid) object_ownercheck(RelationRelationId, oid, GetUserId())
#define has_rights_to_check(entry) ((entry)->perminfoindex != 0)
#define rights_to_check(query, entry) getRTEPermissionInfo((query)->rteperminfos, entry)
#define role_may_execute(role, oid)                                                                \
	(object_aclcheck(ProcedureRelationId, oid, role, ACL_EXECUTE) == ACLCHECK_OK)
#define role_may_use_schema(role, oid)                                                             \
	(object_aclcheck(NamespaceRelationId, oid, role, ACL_USAGE) == ACLCHECK_OK)
#else
/* We build with hidden symbols, as PGXS itself does from 16. */
#undef PGDLLEXPORT
#define PGDLLEXPORT __attribute__((visibility("default")))

#define group_clauses(root) ((root)->parse->groupClause)
#define distinct_clauses(root) ((root)->parse->distinctClause)
#define translate_to_child(root, node, child, parent)                                              \
	adjust_appendrel_attrs_multilevel(root, (Node *) (node), (child)->relids, (parent)->relids)
#define before_outer_joins(root, node) ((Node *) (node))

/* An outer join passes on only the columns and placeholders of its nullable side. */
#define through_outer_joins(root, expr, relids) ((Expr *) make_placeholder_expr(root, expr, relids))
#define parse_type_name(text) typeStringToTypeName(text)
#define parse_qualified_name(text) stringToQualifiedNameList(text)
#define range_from_bounds(type, lower, upper) make_range(type, lower, upper, false)
#define rules_column(of_database) InvalidAttrNumber
#define insert_index_entries(target, slot, estate)                                                 \
	ExecInsertIndexTuples(target, slot, estate, false, false, NULL, NIL)
#define log_snapshot_conflict(heap, xid) gistXLogPageReuse(heap, 0, xid)
#define map_columns(to, from) build_attrmap_by_name(to, from)
#define define_index(table, statement, parent)                                                     \
	DefineIndex(table, statement, InvalidOid, parent, InvalidOid, true, false, false, false, false)
#define FileAddress RelFileNode
#define choose_file_number(tablespace, persistence) GetNewRelFileNode(tablespace, NULL, persistence)
#define assume_new_file(rel) RelationAssumeNewRelfilenode(rel)
#define relation_set_new_filelocator relation_set_new_filenode
#define owns_relation(oid) pg_class_ownercheck(oid, GetUserId())
#define has_rights_to_check(entry) true
#define rights_to_check(query, entry) (entry)
#define role_may_execute(role, oid) (pg_proc_aclcheck(oid, role, ACL_EXECUTE) == ACLCHECK_OK)
#define role_may_use_schema(role, oid) (pg_namespace_aclcheck(oid, role, ACL_USAGE) == ACLCHECK_OK)
#endif

/* Packaged servers have assertions off.  A build with CHECKS=1 turns ours on all the same. */
#if defined(ZONED_CHECKS) && !defined(USE_ASSERT_CHECKING)
#include <assert.h>

#undef Assert
#define Assert(condition) assert(condition)
#endif

/* Declares a function that SQL can call.  Only from 16 does PG_FUNCTION_INFO_V1 export it. */
#define SQL_FUNCTION(name)                                                                         \
	extern PGDLLEXPORT Datum name(PG_FUNCTION_ARGS);                                               \
	PG_FUNCTION_INFO_V1(name)

#if PG_VERSION_NUM >= 170000
#define COLLATION_LOCALE_COLUMN Anum_pg_collation_colllocale
#define DATABASE_LOCALE_COLUMN Anum_pg_database_datlocale
#define forget_not_null_columns(rel) ((rel)->notnullattnums = NULL)
#define is_set_expression(command) ((command)->subtype == AT_SetExpression)
#define is_not_null_constraint(form) ((form)->contype == CONSTRAINT_NOTNULL)
#define merge_is_updating(state) ((state)->mt_merge_action->mas_action->commandType == CMD_UPDATE)
#else
#define COLLATION_LOCALE_COLUMN Anum_pg_collation_colliculocale
#define DATABASE_LOCALE_COLUMN Anum_pg_database_daticulocale
#define forget_not_null_columns(rel) ((void) 0)
#define is_set_expression(command) false
#define is_not_null_constraint(form) false

/* The present action is private, but only one for a matched row has a target row to look at. */
#define merge_is_updating(state) ((state)->ps.ps_ExprContext->ecxt_scantuple != NULL)
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"

#define is_virtual_column(attribute) ((attribute)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
#define is_known_not_null(descriptor, i)                                                           \
	(TupleDescCompactAttr(descriptor, i)->attnullability == ATTNULLABLE_VALID)
#define collation_is_c(oid) (pg_newlocale_from_collation(oid)->collate_is_c)
#define pathkey_is_descending(key) ((key)->pk_cmptype == COMPARE_GT)
#define row_compare_strategy(expr) ((int) (expr)->cmptype)
#define primary_key_index(relation) RelationGetPrimaryKeyIndex(relation, false)
#define begin_whole_index_scan(heap, index, snapshot)                                              \
	index_beginscan(heap, index, snapshot, NULL, 0, 0)
#define not_null_constraint_column(tuple) extractNotNullColumn(tuple)
#define expand_virtual_columns(node, relation) expand_generated_columns_in_expr(node, relation, 1)
#define without_grouping_nulls(root, node)                                                         \
	remove_nulling_relids((Node *) (node), bms_make_singleton((root)->group_rtindex), NULL)
#else
#define is_virtual_column(attribute) false
#define is_known_not_null(descriptor, i) (TupleDescAttr(descriptor, i)->attnotnull)
#define collation_is_c(oid) lc_collate_is_c(oid)
#define pathkey_is_descending(key) ((key)->pk_strategy == BTGreaterStrategyNumber)
#define row_compare_strategy(expr) ((int) (expr)->rctype)
#define primary_key_index(relation) RelationGetPrimaryKeyIndex(relation)
#define begin_whole_index_scan(heap, index, snapshot) index_beginscan(heap, index, snapshot, 0, 0)
#define not_null_constraint_column(tuple) InvalidAttrNumber /* only domains have those */
#define expand_virtual_columns(node, relation) (node)
#define without_grouping_nulls(root, node) ((Node *) (node))
#endif

#define can_begin_subtransaction() (PG_VERSION_NUM >= 170000 || !IsInParallelMode())

#if PG_VERSION_NUM >= 180000
#define make_scan_path(root, rel, target, rows, startup, total, pathkeys, outer, private)          \
	create_foreignscan_path(root, rel, target, rows, 0, startup, total, pathkeys, outer, NULL,     \
							NIL, private)
#elif PG_VERSION_NUM >= 170000
#define make_scan_path(root, rel, target, rows, startup, total, pathkeys, outer, private)          \
	create_foreignscan_path(root, rel, target, rows, startup, total, pathkeys, outer, NULL, NIL,   \
							private)
#else
#define make_scan_path(root, rel, target, rows, startup, total, pathkeys, outer, private)          \
	create_foreignscan_path(root, rel, target, rows, startup, total, pathkeys, outer, NULL, private)
#endif

/* What the table access method needs. */
#if PG_VERSION_NUM >= 160000
#define unreported_counts(status, name) ((status)->counts.name)
#define IndexUpdates TU_UpdateIndexes
#define UPDATE_NO_INDEX TU_None
#define hand_on_new_file(from, to)                                                                 \
	((from)->rd_createSubid = (to)->rd_createSubid,                                                \
	 (from)->rd_newRelfilelocatorSubid = (to)->rd_newRelfilelocatorSubid,                          \
	 (from)->rd_firstRelfilelocatorSubid = (to)->rd_firstRelfilelocatorSubid,                      \
	 RelationAssumeNewRelfilelocator(to))
#define UPDATE_ALL_INDEXES TU_All
#define set_vacuumed_heap(request, relation) ((request)->heaprel = (relation))
#else
#define unreported_counts(status, name) ((status)->t_counts.t_##name)
#define IndexUpdates bool
#define UPDATE_NO_INDEX false
#define hand_on_new_file(from, to)                                                                 \
	((from)->rd_createSubid = (to)->rd_createSubid,                                                \
	 (from)->rd_newRelfilenodeSubid = (to)->rd_newRelfilenodeSubid,                                \
	 (from)->rd_firstRelfilenodeSubid = (to)->rd_firstRelfilenodeSubid,                            \
	 RelationAssumeNewRelfilenode(to))
#define UPDATE_ALL_INDEXES true
#define set_vacuumed_heap(request, relation) ((void) 0)
#endif

#if PG_VERSION_NUM >= 170000
#define ANALYZE_BLOCK_PARAMETERS ReadStream *stream
#define block_to_analyze(strategy) read_stream_next_block(stream, strategy)
#define ANALYZE_PREFETCHES false
#define rebuild_indexes(table) reindex_relation(NULL, table, 0, &(ReindexParams){0})
#define end_index_inserts(index, info) index_insert_cleanup(index, info)
#define process_of(transaction) ProcNumberGetProc((transaction).procNumber)

/* Before 17.3, a second rewrite into a heap overwrites the pages of the first with zeros. */
#define can_resume_rewrite() (atoi(GetConfigOption("server_version_num", false, false)) >= 170003)
#else
#define ANALYZE_BLOCK_PARAMETERS BlockNumber chosen, BufferAccessStrategy ring
#define block_to_analyze(strategy) (*(strategy) = ring, chosen)
#define ANALYZE_PREFETCHES true
#define rebuild_indexes(table) reindex_relation(table, 0, &(ReindexParams){0})
#define end_index_inserts(index, info) ((void) 0)
#define process_of(transaction) BackendIdGetProc((transaction).backendId)
#define can_resume_rewrite() true
#endif

#if PG_VERSION_NUM >= 180000
#define set_row_count(relation, class, rows)                                                       \
	vac_update_relstats(relation, (class)->relpages, rows, (class)->relallvisible,                 \
						(class)->relallfrozen, true, InvalidTransactionId, InvalidMultiXactId,     \
						NULL, NULL, true)
#define has_ended(xid) ConditionalXactLockTableWait(xid, false)
#define run_to_end(query) ExecutorRun(query, ForwardScanDirection, 0)
#define copy_disabled_nodes(to, from) ((to)->disabled_nodes = (from)->disabled_nodes)
#else
#define set_row_count(relation, class, rows)                                                       \
	vac_update_relstats(relation, (class)->relpages, rows, (class)->relallvisible, true,           \
						InvalidTransactionId, InvalidMultiXactId, NULL, NULL, true)
#define has_ended(xid) ConditionalXactLockTableWait(xid)
#define run_to_end(query) ExecutorRun(query, ForwardScanDirection, 0, true)
#define copy_disabled_nodes(to, from) ((void) 0)
#endif

#endif
