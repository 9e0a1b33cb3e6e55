<?xml version="1.0"?>
<image w="8" h="6" xres="300" yres="300"><stack>
 <layer src="a" name="é &amp;" x="-2" y="4" opacity="0.5" composite-op="svg:dst-in"/>
 <stack isolation="isolate" visibility="hidden"><layer src="a" alpha-preserve="true"/></stack>
 <stack isolation="auto"><stack/><layer src="a" composite-op="svg:hue"/><text/></stack>
 <layer src="stack.xml"/>
</stack></image>
