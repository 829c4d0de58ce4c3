CREATE DATABASE localcache;
CREATE TABLE localcache.products (id INT PRIMARY KEY, name VARCHAR(80) NOT NULL);
INSERT INTO localcache.products VALUES (1, 'kettle'), (2, 'teapot'), (3, 'mug');
