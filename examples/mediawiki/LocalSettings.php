<?php
// The least that MediaWiki needs to keep a wiki in MySQL and cache it in Redis.

$wgServer = 'http://127.0.0.1';
$wgDBserver = getenv( 'MYSQL_ADDRESS' );
$wgDBname = 'my_wiki';
$wgDBuser = 'root';
$wgDBpassword = '';

$wgObjectCaches['redis'] = [ 'class' => 'RedisBagOStuff', 'servers' => [ getenv( 'REDIS_ADDRESS' ) ] ];
$wgMainCacheType = 'redis';
