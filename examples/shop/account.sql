-- All that unstale needs. It never writes; TRIGGER only lets it see triggers.
CREATE USER unstale IDENTIFIED BY 'demo-password';
GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO unstale;
GRANT SELECT, TRIGGER ON shop.* TO unstale;
