"""Domains on which unrelated businesses have pages or mailboxes.

Hosts in the private section of the public suffix list, such as github.io, need no entry:
each of their tenants has a domain of its own.
"""

from onlydata.identity.text import word_set

_CODE_AND_RESEARCH = """
    github.com gitlab.com bitbucket.org codeberg.org gitee.com gitcode.com sr.ht sourceforge.net
    sourceforge.io launchpad.net huggingface.co kaggle.com modelscope.cn replicate.com pypi.org
    npmjs.com crates.io docs.rs rubygems.org nuget.org docker.com quay.io artifacthub.io
    readthedocs.org gitbook.com codepen.io replit.com devpost.com arxiv.org doi.org openreview.net
    researchgate.net paperswithcode.com zenodo.org archive.org wikipedia.org wikidata.org
"""
_SOCIAL = """
    linkedin.com facebook.com fb.com instagram.com threads.net threads.com twitter.com x.com
    youtube.com tiktok.com reddit.com snapchat.com discord.com discord.gg slack.com telegram.org
    telegram.me whatsapp.com line.me vk.com ok.ru weibo.com qq.com zhihu.com bilibili.com naver.com
    kakao.com xing.com bsky.app mastodon.social nextdoor.com meetup.com twitch.tv vimeo.com
    flickr.com soundcloud.com spotify.com bandcamp.com behance.net dribbble.com patreon.com
    medium.com substack.com tumblr.com dev.to quora.com myspace.com csdn.net
"""
_SITE_BUILDERS = """
    wordpress.com blogger.com wix.com weebly.com squarespace.com square.site squareup.com
    godaddy.com godaddysites.com business.site negocio.site ueniweb.com jimdo.com jimdofree.com
    jimdosite.com strikingly.com mystrikingly.com site123.me webs.com yolasite.com tripod.com
    homestead.com vpweb.com vistaprintdigital.com tilda.ws ghost.io beehiiv.com notion.so
    canva.com canva.site gamma.site mailchimpsites.com hs-sites.com zohosites.com odoo.com
    sharepoint.com atlassian.net zendesk.com typeform.com jotform.com airtable.com dropbox.com
    calendly.com amazonaws.com fc2.com ameblo.jp wixstudio.com placeweb.site site-solocal.com
    over-blog.com home.blog de.tl republika.pl xpg.com.br mybluemix.net memberhub.com
"""
_STORES_AND_BOOKING = """
    apple.com visualstudio.com steampowered.com itch.io gumroad.com etsy.com bigcartel.com
    alibaba.com aliexpress.com taobao.com indiamart.com kickstarter.com indiegogo.com gofundme.com
    booking.com doordash.com ubereats.com grubhub.com toasttab.com clover.com vagaro.com booksy.com
    fresha.com styleseat.com schedulicity.com glossgenius.com setmore.com mindbodyonline.com
    janeapp.com as.me zenchef.com octotable.com taptoeat.com thanx.com
"""
_SHORT_LINKS = """
    bit.ly bitly.com tinyurl.com t.co t.ly goo.gl g.co g.page share.google forms.gle ow.ly buff.ly
    is.gd cutt.ly rb.gy rebrand.ly shorturl.at lnkd.in fb.me m.me wa.me wa.link t.me youtu.be
    amzn.to a.co aka.ms hf.co linktr.ee beacons.ai bio.link bio.site lnk.bio about.me taplink.cc
    mailchi.mp
"""
_DIRECTORIES = """
    crunchbase.com pitchbook.com angel.co wellfound.com ycombinator.com producthunt.com f6s.com
    g2.com capterra.com clutch.co trustpilot.com zoominfo.com dnb.com opencorporates.com
    bloomberg.com forbes.com bbb.org manta.com mapquest.com foursquare.com superpages.com yp.com
    yell.com hub.biz hubbiz.net justdial.com angi.com angieslist.com homeadvisor.com thumbtack.com
    houzz.com zillow.com realtor.com trulia.com homes.com apartments.com healthgrades.com
    zocdoc.com vitals.com webmd.com psychologytoday.com avvo.com findlaw.com lawyers.com care.com
    zomato.com bing.com gelbeseiten.de pagesjaunes.fr paginegialle.it tabelog.com gnavi.co.jp
    hotpepper.jp parkopedia.com
"""
_JOB_BOARDS = """
    indeed.com lever.co greenhouse.io ashbyhq.com workable.com breezy.hr bamboohr.com
    recruitee.com smartrecruiters.com myworkdayjobs.com applytojob.com teamtailor.com jobvite.com
    weworkremotely.com upwork.com fiverr.com
"""
_FREE_MAIL = """
    gmail.com googlemail.com ymail.com rocketmail.com msn.com icloud.com me.com mac.com aol.com
    proton.me protonmail.com protonmail.ch pm.me tuta.com tutanota.com fastmail.com hey.com
    zoho.com zohomail.com mail.com email.com gmx.net web.de t-online.de orange.fr wanadoo.fr
    free.fr laposte.net libero.it mail.ru 163.com 126.com sina.com daum.net rediffmail.com
    uol.com.br comcast.net att.net sbcglobal.net bellsouth.net ameritech.net verizon.net cox.net
    charter.net earthlink.net btinternet.com bigpond.com
"""

FREE_MAIL_DOMAINS = word_set(_FREE_MAIL)
PLATFORM_DOMAINS = word_set(
    _CODE_AND_RESEARCH
    + _SOCIAL
    + _SITE_BUILDERS
    + _STORES_AND_BOOKING
    + _SHORT_LINKS
    + _DIRECTORIES
    + _JOB_BOARDS
    + _FREE_MAIL
)

# Labels that are a platform under .com and under every country's ending.
FREE_MAIL_IN_MANY_COUNTRIES = word_set("yahoo hotmail outlook live gmx yandex")
PLATFORMS_IN_MANY_COUNTRIES = FREE_MAIL_IN_MANY_COUNTRIES | word_set("""
    google amazon ebay yelp tripadvisor pinterest glassdoor yellowpages eventbrite airbnb
    opentable groupon blogspot webnode
""")
