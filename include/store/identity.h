/*
 * identity.h
 *	  Numbers that tell this server and database from their copies.
 */
#ifndef ZONED_IDENTITY_H
#define ZONED_IDENTITY_H

/* It differs in a standby, a restored backup and a copy of the data directory. */
extern uint64 server_identity(void);

/* It differs in those, and in any other database of this server. */
extern uint64 database_identity(void);

/* It is the same after a failover, but not in another database.  It is never zero. */
extern uint64 database_lineage(void);

/* As database_identity(), but it also differs on another host. */
extern uint64 object_owner_identity(void);

/* For a name that no other server will make up. */
extern uint64 random_number(void);

#endif
