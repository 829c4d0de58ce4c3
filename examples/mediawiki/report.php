<?php
// Prints, as JSON, what MediaWiki's own services say of the wiki.

use MediaWiki\MediaWikiServices;
use MediaWiki\Revision\SlotRecord;

require_once '/usr/share/mediawiki/maintenance/Maintenance.php';

class Report extends Maintenance {
	public function execute() {
		$wiki = MediaWikiServices::getInstance();
		$report = [];

		foreach ( [ 'Admin', 'Editor' ] as $name ) {
			$user = $wiki->getUserFactory()->newFromName( $name );
			$report["$name email"] = $user->getEmail();
			$report["$name groups"] = implode( ' ', $wiki->getUserGroupManager()->getUserGroups( $user ) );
			$report["$name language"] = $wiki->getUserOptionsLookup()->getOption( $user, 'language' );
		}
		foreach ( [ 'sysop', 'bureaucrat' ] as $group ) {
			$report["$group count"] = (string)SiteStats::numberingroup( $group );
		}
		foreach ( [ 'Main Page', 'Template:Café' ] as $name ) {
			$page = $wiki->getPageStore()->getPageByText( $name );
			$revision = $wiki->getRevisionLookup()->getKnownCurrentRevision( $page );
			$report["$name redirect"] = $page->isRedirect() ? 'yes' : 'no';
			$report["$name protection"] = implode( ' ', $wiki->getRestrictionStore()->getRestrictions( $page, 'edit' ) );
			$report["$name minor"] = $revision->isMinor() ? 'yes' : 'no';
			$report["$name text"] = $revision->getContent( SlotRecord::MAIN )->getText();
		}
		foreach ( [ 'wikipedia', 'docs' ] as $prefix ) {
			$link = $wiki->getInterwikiLookup()->fetch( $prefix );
			$report["$prefix link"] = $link ? $link->getURL() : '';
		}

		echo json_encode( $report );
	}
}

$maintClass = Report::class;
require_once RUN_MAINTENANCE_IF_MAIN;
