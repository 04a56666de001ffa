/*
 * domain.h
 *	  Checks stored values against a domain's constraints.
 */
#ifndef ZONED_DOMAIN_H
#define ZONED_DOMAIN_H

typedef struct DomainChecks DomainChecks;

/* Returns NULL if the type is not a domain, or has no validated, immutable CHECK constraint. */
extern DomainChecks *domain_checks_create(Oid type);

/* Raises the error that PostgreSQL would, if the value breaks one. */
extern void domain_checks_apply(DomainChecks *checks, Datum value, bool isnull);

/* Is the type a NOT NULL domain, or a domain over one? */
extern bool domain_forbids_null(Oid type);

#endif
