/*
 * equality.c
 *	  For which expressions equal values are also identical.
 *
 * We group by stored form alone.  Where PostgreSQL's Finalize step follows, it joins what that has
 * split, such as 1.0 and 1.00.  Where none does, we must know that nothing can be split.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"

#include "expr/equality.h"
#include "expr/functions.h"
#include "types/order.h"

/*
 * Do all values of a numeric have as many digits after the point?  A quotient's do not, nor a
 * Julian day's.
 */
static bool
has_fixed_scale(Expr *expr)
{
	Call call = call_in(expr);

	check_stack_depth();
	if (exprTypmod((Node *) expr) >= 0 || IsA(expr, Const) || call.known.kernel == &rounding_kernel)
		return true;
	if (call.known.kernel == &time_field_kernel)
		return extracted_field(call) >= 0 && extracted_field(call) != DTK_JULIAN;
	if (call.known.kernel == &rescaling_kernel)
		return IsA(lsecond(call.arguments), Const);
	if (call.known.oid == F_NUMERIC_ADD || call.known.oid == F_NUMERIC_SUB ||
		call.known.oid == F_NUMERIC_MUL)
		return has_fixed_scale(linitial(call.arguments)) &&
			   has_fixed_scale(lsecond(call.arguments));
	return call.known.oid == F_NUMERIC_INT2 || call.known.oid == F_NUMERIC_INT4 ||
		   call.known.oid == F_NUMERIC_INT8;
}

bool
has_one_form_per_value(Expr *expr, Oid equality)
{
	const ValueType *type = value_type_create(exprType((Node *) expr), -1, InvalidOid);
	Oid collation = exprCollation((Node *) expr);

	if (!is_native(type) || type->oid == BPCHAROID ||
		equality != lookup_type_cache(type->oid, TYPECACHE_EQ_OPR)->eq_opr)
		return false;
	if (type->form == FORM_INT)
		return true;
	if (type->form == FORM_NUMERIC)
		return has_fixed_scale(expr);
	if (call_in(expr).known.kernel == &time_field_kernel)
		return true;
	return (type->form != FORM_STRING || OidIsValid(collation)) &&
		   order_for_equality(type, collation)->kind == ORDER_BYTES;
}

bool
can_tell_equals(Expr *expr, Oid equality)
{
	Oid type = exprType((Node *) expr);

	return type == FLOAT8OID || type == FLOAT4OID
			   ? equality == lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr
			   : has_one_form_per_value(expr, equality);
}
